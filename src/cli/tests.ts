// `leash triage`, `hunt` and `test`.
import {
  huntWorkingTree,
  testWorkingTree,
  triageWorkingTree,
  type WorkingTreeTriageOptions,
} from '../run/local/working-tree.ts';
import { configOf, hostHere } from './checkout.ts';
import type { Invocation } from './invocation.ts';
import type { Result } from './terminal.ts';

export async function triage(cli: Invocation, options: WorkingTreeTriageOptions): Promise<Result> {
  const host = await hostHere(cli);
  return { report: await triageWorkingTree(host, await configOf(host), options, cli.tools) };
}

export async function hunt(cli: Invocation, { runs, time }: { runs?: number; time?: number }): Promise<Result> {
  const host = await hostHere(cli);
  return { report: await huntWorkingTree(host, await configOf(host), { runs, timeMs: time }, cli.tools) };
}

export async function test(cli: Invocation): Promise<Result> {
  const host = await hostHere(cli);
  return { report: await testWorkingTree(host, await configOf(host), cli.tools) };
}
