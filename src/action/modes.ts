// What one step of the Action does, by its mode and phase.
import { findConfig } from '../config/load.ts';
import { parseConfig } from '../recipes/index.ts';
import { createReport, type Report } from '../report/report.ts';
import { type Host, openHost, type Trusted } from '../run/host.ts';
import { LeashError } from '../system/errors.ts';
import { DEFAULT_HEAD } from './clone.ts';
import { type Inputs, required } from './inputs.ts';
import { finish, saveReport } from './log.ts';
import { routeEvent } from './orders.ts';
import { progress } from './progress.ts';

/** Null if the run is still under way, and a later phase will report on it. */
export type Reports = Report[] | null;

// Most ticks find nothing due, and should not pay for loading the rest of Leash.
const loadPhases = (): Promise<typeof import('./phases.ts')> => import('./phases.ts');

/** From the default branch as `fetchHeads` found it, whatever the event was about. */
async function trustedOf({ repository }: Host): Promise<Trusted> {
  const [commit, config] = await Promise.all([
    repository.git.text(['rev-parse', '--verify', DEFAULT_HEAD]),
    findConfig((path) => repository.trees.read(DEFAULT_HEAD, path)),
  ]);
  return { commit, config };
}

export async function start(host: Host, inputs: Inputs): Promise<Reports> {
  const trusted = await trustedOf(host);
  const routing = await routeEvent(host, trusted, inputs);
  if ('ignored' in routing) return [createReport('skipped', routing.ignored)];

  const { admitOrders, runInOneStep } = await loadPhases();
  const { tickets, reports } = await admitOrders(host, trusted, routing.orders, inputs);
  if (inputs.phase === 'admit' && tickets.length > 0) {
    // Failing this job would keep the admitted runs from starting.
    for (const { outcome, reason } of reports) progress.note(`Another run: ${outcome}. ${reason}`);
    return null;
  }
  return [...reports, ...(await runInOneStep(host, trusted, tickets, inputs))];
}

export async function resume(host: Host, inputs: Inputs): Promise<Reports> {
  if (!inputs.tickets) {
    throw new LeashError(`The ${inputs.phase} phase needs the input \`tickets\`, from admit's output.`);
  }
  const { ticketsOf, workOnAll, publishAndStartNext } = await loadPhases();
  const tickets = ticketsOf(inputs, inputs.tickets);
  if (inputs.phase === 'publish') return publishAndStartNext(host, tickets, inputs);
  await workOnAll(host, tickets, inputs);
  return null;
}

/** The suite of `commit`, or else of the workflow's own checkout, under the default branch's config. */
export async function check(clone: Host, { env, mode, commit, tools }: Inputs): Promise<Reports> {
  const trusted = await trustedOf(clone);
  if (commit) {
    const { checkCommit } = await import('../run/local/check-commit.ts');
    return [await checkCommit(clone, trusted, commit, tools)];
  }
  const config = parseConfig(trusted.config);
  const host = await openHost(required(env, 'GITHUB_WORKSPACE'), { env, signal: clone.signal, progress });
  const { testWorkingTree, triageWorkingTree } = await import('../run/local/working-tree.ts');
  return [
    await (mode === 'test'
      ? testWorkingTree(host, config, tools)
      : triageWorkingTree(host, config, { confirm: true }, tools)),
  ];
}

export async function show(reports: Reports, { handoff }: Inputs): Promise<void> {
  if (reports) await saveReport(await finish(reports), handoff);
}
