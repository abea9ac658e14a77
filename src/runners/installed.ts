// Which versions of its dependencies a checkout has installed. They can change while the repository does not.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { glob } from 'tinyglobby';
import { parseJson } from '../system/json.ts';

// Go and Maven name exact versions in the repository itself.
const NPM_MANIFESTS = '**/node_modules/{*,@*/*}/package.json';
const PYTHON_METADATA = '**/site-packages/*.dist-info/METADATA';

export async function installedPackages(dir: string): Promise<string | null> {
  const options = { cwd: dir, dot: true, followSymbolicLinks: false, ignore: ['.git/**'] };
  const paths = await glob([NPM_MANIFESTS, PYTHON_METADATA], options);
  const versions = paths
    .sort()
    .map((path) => (path.endsWith('METADATA') ? path : `${path} ${versionIn(join(dir, path))}`));
  return versions.length > 0 ? createHash('sha256').update(versions.join('\n')).digest('hex').slice(0, 16) : null;
}

function versionIn(manifest: string): unknown {
  return (parseJson(readFileSync(manifest, 'utf8')) as { version?: unknown } | null | undefined)?.version;
}
