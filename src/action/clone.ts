// The Action works from a clone of its own, so that it depends on no checkout and believes none.
import { mkdtemp, rm } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { findConfig } from '../config/load.ts';
import { type Host, openHost, type Trusted } from '../run/host.ts';
import { LeashError } from '../system/errors.ts';
import { gitIn } from '../system/git.ts';
import type { Environment } from '../system/workspace.ts';
import { required } from './inputs.ts';
import { progress } from './log.ts';

export async function withClone<T>(env: Environment, signal: AbortSignal, use: (host: Host) => Promise<T>): Promise<T> {
  const dir = await mkdtemp(join(required(env, 'RUNNER_TEMP'), 'leash-clone-'));
  try {
    const git = gitIn(dir, env);
    const [origin] = await Promise.all([originOf(env), git.text(['init', '--quiet', '--bare', '--template='])]);
    await git.text(['config', 'remote.origin.url', origin]);
    return await use(await openHost(dir, { env, signal, progress }));
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

/** The workflow's repository, unless the workspace is a clone of a folder, as when a workflow is tried out locally. */
async function originOf(env: Environment): Promise<string> {
  const config = join(env.GITHUB_WORKSPACE ?? '', '.git/config');
  const { stdout } = await gitIn('.', env).attempt(['config', '--file', config, 'remote.origin.url']);
  if (isAbsolute(stdout)) return stdout;
  return `${required(env, 'GITHUB_SERVER_URL')}/${required(env, 'GITHUB_REPOSITORY')}.git`;
}

/** From the default branch, whatever the event was about. */
export async function trustedOf({ repository }: Host): Promise<Trusted> {
  const commit = (await repository.listRemote([])).refs.get('HEAD');
  if (!commit) throw new LeashError('The repository has no default branch yet.');
  await repository.fetch([commit]);
  return { commit, config: await findConfig((path) => repository.trees.read(commit, path)) };
}
