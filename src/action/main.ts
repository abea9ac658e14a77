import { parseConfig } from '../config/load.ts';
import { createReport, type Report } from '../report/report.ts';
import { type Host, openHost } from '../run/host.ts';
import { explain, LeashError } from '../system/errors.ts';
import { abortOnSignals } from '../system/signals.ts';
import { trustedOf, withClone } from './clone.ts';
import { type Inputs, readInputs, required } from './inputs.ts';
import { finish, progress, saveReport } from './log.ts';
import { routeEvent } from './orders.ts';

/** Null if the run is still under way, and a later phase will report on it. */
type Reports = Report[] | null;

// Most ticks find nothing due, and should not pay for loading the rest of Leash.
const loadPhases = (): Promise<typeof import('./phases.ts')> => import('./phases.ts');

async function start(host: Host, inputs: Inputs): Promise<Reports> {
  const trusted = await trustedOf(host);
  const routing = await routeEvent(host, trusted, inputs);
  if ('ignored' in routing) return [createReport('skipped', routing.ignored)];

  const { admitOrders, workOnAll, publishAll } = await loadPhases();
  const { tickets, reports } = await admitOrders(host, trusted, routing.orders, inputs);
  if (inputs.phase === 'admit' && tickets.length > 0) {
    // Failing this job would keep the admitted runs from starting.
    for (const { outcome, reason } of reports) progress.note(`Another run: ${outcome}. ${reason}`);
    return null;
  }
  await workOnAll(host, tickets, inputs);
  return [...reports, ...(await publishAll(host, tickets, inputs))];
}

async function resume(host: Host, inputs: Inputs): Promise<Reports> {
  if (!inputs.tickets)
    throw new LeashError(`The ${inputs.phase} phase needs the input \`tickets\`, from admit's output.`);
  const { ticketsOf, workOnAll, publishAll } = await loadPhases();
  const tickets = ticketsOf(inputs, inputs.tickets);
  if (inputs.phase === 'publish') return publishAll(host, tickets, inputs);
  await workOnAll(host, tickets, inputs);
  return null;
}

/** The suite of the workflow's own checkout, under the default branch's config. */
async function check(inputs: Inputs, signal: AbortSignal): Promise<Reports> {
  const { env } = inputs;
  const config = parseConfig((await withClone(env, signal, trustedOf)).config);
  const host = await openHost(required(env, 'GITHUB_WORKSPACE'), { env, signal, progress });
  const { testHere, triageHere } = await import('../run/here.ts');
  return [await (inputs.mode === 'test' ? testHere(host, config) : triageHere(host, config, { confirm: true }))];
}

try {
  const inputs = readInputs();
  // GitHub sends a second signal when a cancelled step is slow, which must not cut its settling short.
  const signal = abortOnSignals({ insist: false });
  const phase = inputs.phase === 'all' || inputs.phase === 'admit' ? start : resume;
  const reports = await (inputs.mode === 'run'
    ? withClone(inputs.env, signal, (host) => phase(host, inputs)).catch(async (error: unknown) =>
        (await import('./apology.ts')).apologise(inputs, error),
      )
    : check(inputs, signal));
  if (reports) await saveReport(await finish(reports), inputs.handoff);
} catch (error) {
  await finish([createReport('error', explain(error))]);
}
