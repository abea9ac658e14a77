// The Action works from a clone of its own, so that it depends on no checkout and believes none.
import { existsSync } from 'node:fs';
import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { findConfig } from '../config/load.ts';
import { type Host, hostOf, type Trusted } from '../run/host.ts';
import { STATE_REF } from '../state/store.ts';
import { gitIn } from '../system/git.ts';
import { Repository } from '../system/repository.ts';
import type { Environment } from '../system/workspace.ts';
import { required } from './inputs.ts';
import { progress } from './log.ts';

const DEFAULT_HEAD = 'refs/leash/default-head';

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

/** From the default branch, whatever the event was about. The state comes along, so that a tick needs one fetch. */
export async function trustedOf({ repository }: Host): Promise<Trusted> {
  // A pattern may match nothing, and there is no state before the first run.
  await repository.fetchRefs([`+HEAD:${DEFAULT_HEAD}`, `+${STATE_REF}*:${STATE_REF}*`]);
  const [commit, config] = await Promise.all([
    repository.git.text(['rev-parse', '--verify', DEFAULT_HEAD]),
    findConfig((path) => repository.trees.read(DEFAULT_HEAD, path)),
  ]);
  return { commit, config };
}
