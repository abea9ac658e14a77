// Where a workflow gets the Action from.
import * as z from 'zod';
import { readText } from '../config/files.ts';
import { LeashError } from '../system/errors.ts';

export const VENDOR_DIR = '.github/actions/leash';
export const SCHEMA_FILE = 'leash.schema.json';

const ACTION = /^(\w[\w-]*\/[\w.-]+)((?:\/[\w.-]+)*)@(\w[\w./-]*)$/;
const ON_GITHUB = /^(?:github:|(?:.*[/@])?github\.com[/:])?(\w[\w-]*\/[\w.-]+?)(?:\.git)?\/?(?:#.*)?$/;

const manifest = z.object({
  version: z.string(),
  repository: z.union([z.string(), z.object({ url: z.string() }).transform(({ url }) => url)]).optional(),
});

/** The major tag of the repository that Leash's own package.json names, or null if it names none on GitHub. */
export async function publishedAction(packageRoot: string): Promise<string | null> {
  const text = await readText(packageRoot, 'package.json');
  if (text === null) return null;
  const { version, repository = '' } = manifest.parse(JSON.parse(text));
  const name = ON_GITHUB.exec(repository)?.[1];
  return name ? `${name}@v${version.split('.')[0]}` : null;
}

export function parseActionReference(written: string): string {
  if (ACTION.test(written.trim())) return written.trim();
  throw new LeashError(
    `--action must be OWNER/REPO@REF, with a tag or commit as REF (found ${JSON.stringify(written)}).`,
  );
}

/** Where an editor finds the config's JSON Schema, as seen from the config. */
export function schemaUrl(action: string | null): string {
  if (action === null) return `${VENDOR_DIR.replace('.github', '.')}/${SCHEMA_FILE}`;
  const [, repository, folder, ref] = ACTION.exec(action) ?? [];
  return `https://raw.githubusercontent.com/${repository}/${ref}${folder}/${SCHEMA_FILE}`;
}
