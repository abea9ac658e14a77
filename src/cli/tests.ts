// `leash triage` and `test`.
import { type TriageHereOptions, testHere, triageHere } from '../run/local/here.ts';
import { configOf, hostHere } from './checkout.ts';
import type { Invocation } from './invocation.ts';
import type { Result } from './terminal.ts';

export async function triage(cli: Invocation, options: TriageHereOptions): Promise<Result> {
  const host = await hostHere(cli);
  return { report: await triageHere(host, await configOf(host), options) };
}

export async function test(cli: Invocation): Promise<Result> {
  const host = await hostHere(cli);
  return { report: await testHere(host, await configOf(host)) };
}
