// The text files of a checkout that people edit: the config, and what `leash init` writes beside it.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { LeashError, messageOf } from '../system/errors.ts';

/** The same text whether or not an editor or git gave the file a byte order mark and CRLF. Null if it is missing. */
export async function readText(root: string, path: string): Promise<string | null> {
  try {
    return new TextDecoder().decode(await readFile(join(root, path))).replaceAll('\r\n', '\n');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return null;
    throw new LeashError(`Could not read ${path}: ${messageOf(error)}`);
  }
}

export async function writeText(root: string, path: string, text: string): Promise<void> {
  try {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), text);
  } catch (error) {
    throw new LeashError(`Could not write ${path}: ${messageOf(error)}`);
  }
}
