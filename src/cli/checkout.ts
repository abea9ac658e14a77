// On the command line, the user's own checkout is what Leash trusts.
import type { Config } from '../config/config.ts';
import { type ConfigSource, findConfigIn, parseConfig } from '../config/load.ts';
import { type Host, openHost } from '../run/host.ts';
import { abortOnSignals } from '../system/signals.ts';
import { progress } from './terminal.ts';

export function hostHere(): Promise<Host> {
  return openHost(process.cwd(), { env: process.env, progress, signal: abortOnSignals({ insist: true }) });
}

export function configSourceOf({ repository }: Host): Promise<ConfigSource> {
  return findConfigIn(repository.root);
}

export async function configOf(host: Host): Promise<Config> {
  return parseConfig(await configSourceOf(host));
}
