import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gitIn } from './git.ts';
import type { Repository } from './repository.ts';
import { Trees } from './trees.ts';
import type { Environment } from './workspace.ts';

/** The user's git settings could convert line endings or run filters, and their credentials are not needed. */
export function withoutGitSettings({ PATH }: Environment): Environment {
  return { PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
}

/** A private store in the empty folder `dir`. It borrows the repository's objects and never writes to it. */
export async function createObjectStore({ gitDir, env }: Repository, dir: string): Promise<Trees> {
  const git = gitIn(dir, { ...withoutGitSettings(env), GIT_SHALLOW_FILE: join(gitDir, 'shallow') });
  await git.text(['init', '--quiet', '--bare', '--template=']);
  await writeFile(join(dir, 'objects/info/alternates'), `${join(gitDir, 'objects')}\n`);
  return new Trees(git, dir);
}
