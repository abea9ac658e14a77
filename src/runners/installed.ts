// Which versions of its dependencies a checkout has installed. They can change while the repository does not.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { glob } from 'tinyglobby';
import { hashOf } from '../system/hash.ts';
import { parseJson } from '../system/json.ts';

// Go and Maven name exact versions in the repository itself.
const NPM_MANIFESTS = '**/node_modules/{*,@*/*}/package.json';
const PYTHON_METADATA = '**/site-packages/*.dist-info/METADATA';
// These tools install outside the checkout, and write down what they chose. A library seldom commits that file.
const WRITTEN_LOCKFILES = '**/{Cargo,Gemfile,composer}.lock';

export async function installedPackages(dir: string): Promise<string | null> {
  const options = { cwd: dir, dot: true, followSymbolicLinks: false, ignore: ['.git/**'] };
  const paths = await glob([NPM_MANIFESTS, PYTHON_METADATA, WRITTEN_LOCKFILES], options);
  const versions = paths.sort().map((path) => `${path} ${versionsIn(join(dir, path))}`);
  return versions.length > 0 ? hashOf(versions.join('\n'), 16) : null;
}

function versionsIn(path: string): unknown {
  // Its folder is named for the version.
  if (path.endsWith('METADATA')) return '';
  const text = readFileSync(path, 'utf8');
  return path.endsWith('.lock') ? text : (parseJson(text) as { version?: unknown } | null | undefined)?.version;
}
