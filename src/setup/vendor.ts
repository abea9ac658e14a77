// A copy of the Action inside the user's repository.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { glob } from 'tinyglobby';
import { readText, writeText } from '../config/files.ts';
import { LeashError } from '../system/errors.ts';
import { digestOf } from './header.ts';
import { SCHEMA_FILE, VENDOR_DIR } from './source.ts';

/** Texts by path. */
export type Bundle = Map<string, string>;

const DIGEST_FILE = '.digest';
const PARTS = ['action.yml', 'dist/**', SCHEMA_FILE, 'LICENSE'];
const GIT_SETTINGS = {
  '.gitignore': '# Many projects ignore every dist/, but the workflow runs this one.\n!/dist/\n!/dist/**\n',
  '.gitattributes': 'dist/** linguist-generated -diff\n',
};

export async function readBundle(packageRoot: string): Promise<Bundle> {
  const bundle = await readFolder(packageRoot, PARTS);
  const missing = ['action.yml', 'dist/action.js'].find((path) => !bundle.has(path));
  if (!missing) return new Map([...bundle, ...Object.entries(GIT_SETTINGS)]);
  throw new LeashError(`There is no ${missing} in ${packageRoot} to copy. Install Leash again, or pass --action.`);
}

/** How the repository's copy compares with `bundle`. */
export async function compareCopy(root: string, bundle: Bundle): Promise<'missing' | 'same' | 'outdated' | 'edited'> {
  const dir = join(root, VENDOR_DIR);
  const copy = await readFolder(dir, ['**', ...Object.keys(GIT_SETTINGS)]);
  if (copy.size === 0) return 'missing';
  if (digest(copy) === digest(bundle)) return 'same';
  return digest(copy) === (await readText(dir, DIGEST_FILE))?.trim() ? 'outdated' : 'edited';
}

export async function writeCopy(root: string, bundle: Bundle): Promise<void> {
  await rm(join(root, VENDOR_DIR), { recursive: true, force: true });
  for (const [path, text] of bundle) await writeText(root, `${VENDOR_DIR}/${path}`, text);
  await writeText(root, `${VENDOR_DIR}/${DIGEST_FILE}`, `${digest(bundle)}\n`);
}

async function readFolder(dir: string, patterns: string[]): Promise<Bundle> {
  const files: Bundle = new Map();
  for (const path of await glob(patterns, { cwd: dir })) files.set(path, (await readText(dir, path)) ?? '');
  return files;
}

function digest(files: Bundle): string {
  return digestOf(JSON.stringify([...files.keys()].sort().map((path) => [path, files.get(path)])));
}
