import type { Config } from '../config/config.ts';
import { type Supervisor, startSupervisor } from '../system/supervisor.ts';
import type { Host } from './host.ts';

export function superviseFor(
  { env, progress, repository }: Host,
  config: Config,
  signal: AbortSignal,
): Promise<Supervisor> {
  const { passEnv, sandbox } = config;
  // The git folder can hold a token, and the records of runs are kept there.
  return startSupervisor({ env, passEnv, sandbox, signal, hidden: [repository.gitDir], progress: progress.note });
}
