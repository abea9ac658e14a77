// `leash triage` and `test`.
import { type TriageHereOptions, testHere, triageHere } from '../run/local/here.ts';
import { configOf, hostHere } from './checkout.ts';
import type { Result } from './terminal.ts';

export async function triage(options: TriageHereOptions): Promise<Result> {
  const host = await hostHere();
  return { report: await triageHere(host, await configOf(host), options) };
}

export async function test(): Promise<Result> {
  const host = await hostHere();
  return { report: await testHere(host, await configOf(host)) };
}
