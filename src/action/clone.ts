// The Action works from a clone of its own, so that it depends on no checkout and believes none.
import { existsSync } from 'node:fs';
import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { type Host, hostOf } from '../run/host.ts';
import { gitIn } from '../system/git.ts';
import { Repository } from '../system/repository.ts';
import type { Environment } from '../system/workspace.ts';
import { required } from './inputs.ts';
import { progress } from './progress.ts';

export const DEFAULT_HEAD = 'refs/default-head';

export async function withClone<T>(env: Environment, signal: AbortSignal, use: (host: Host) => Promise<T>): Promise<T> {
  const dir = await realpath(await mkdtemp(join(required(env, 'RUNNER_TEMP'), 'leash-clone-')));
  try {
    return await use(hostOf(await Repository.create(dir, await originOf(env), env), { env, signal, progress }));
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

/** The workflow's repository, unless the workspace is a clone of a folder, as when a workflow is tried out locally. */
async function originOf(env: Environment): Promise<string> {
  const config = join(env.GITHUB_WORKSPACE ?? '', '.git/config');
  if (existsSync(config)) {
    const { stdout } = await gitIn('.', env).attempt(['config', '--file', config, 'remote.origin.url']);
    if (isAbsolute(stdout)) return stdout;
  }
  return `${required(env, 'GITHUB_SERVER_URL')}/${required(env, 'GITHUB_REPOSITORY')}.git`;
}

/** Fetches the default branch and the state together, so that a tick with nothing due needs one round trip. */
export function fetchHeads({ repository }: Host): Promise<void> {
  // A pattern may match nothing, and there is no state before the first run.
  return repository.fetchRefs([`+HEAD:${DEFAULT_HEAD}`, '+refs/leash/*:refs/leash/*']);
}
