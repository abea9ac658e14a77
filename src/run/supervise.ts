import { join } from 'node:path';
import type { Config } from '../config/config.ts';
import { type Supervisor, startSupervisor } from '../system/supervisor.ts';
import type { Host } from './host.ts';

export function superviseFor(
  { env, progress, repository, hidden: others = [] }: Host,
  config: Config,
  signal: AbortSignal,
): Promise<Supervisor> {
  const { passEnv, sandbox, env: projectEnv } = config;
  // A git folder can hold a token, and the records of runs are kept in the user's.
  const hidden = [repository.gitDir, ...others, ...(env.GITHUB_WORKSPACE ? [join(env.GITHUB_WORKSPACE, '.git')] : [])];
  return startSupervisor({ env, passEnv, projectEnv, sandbox, signal, hidden, progress: progress.note });
}
