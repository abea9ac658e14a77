// On the command line, the user's own checkout is what Leash trusts.
import type { Config } from '../config/config.ts';
import { type ConfigSource, findConfigIn } from '../config/load.ts';
import { parseConfig } from '../recipes/index.ts';
import { type Host, openHost } from '../run/host.ts';
import type { Invocation } from './invocation.ts';
import { progressOf } from './terminal.ts';

export function hostHere(cli: Invocation): Promise<Host> {
  return openHost(cli.cwd, { env: cli.env, progress: progressOf(cli), signal: cli.interruption() });
}

export function configSourceOf({ repository }: Host): Promise<ConfigSource> {
  return findConfigIn(repository.root);
}

export async function configOf(host: Host): Promise<Config> {
  return parseConfig(await configSourceOf(host));
}
