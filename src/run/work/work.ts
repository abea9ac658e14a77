// The second phase: the only one that runs the repository's code or the model. It writes no state and pushes nothing.
import { parseConfig } from '../../config/load.ts';
import { toEnding } from '../../loop/ending.ts';
import { withoutAgent } from '../../loop/result.ts';
import { createReport } from '../../report/report.ts';
import { LeashError } from '../../system/errors.ts';
import { secretsIn } from '../../system/redact.ts';
import type { Host } from '../host.ts';
import { loopFor } from '../loop-for.ts';
import { withExactIds, withoutSecrets } from '../secrecy.ts';
import { bareResult, type Ticket, type WorkResult } from '../ticket.ts';
import { realTools, type Tools } from '../tools.ts';
import { Course } from './course.ts';
import { Equipment } from './equip.ts';
import { holdReins } from './reins.ts';

/** Once it has begun, it always gives a result, with what was spent, however the work ended. */
export async function work(
  host: Host,
  admitted: Ticket,
  transcript: (line: string) => void,
  tools: Tools = realTools,
): Promise<WorkResult> {
  if (admitted.lease && admitted.attempt !== host.env.GITHUB_RUN_ATTEMPT) {
    throw new LeashError('An earlier attempt may have spent the money reserved for this job. Start a new run.');
  }
  const secrets = secretsIn(host.env);
  const ticket = withExactIds(admitted, secrets);
  const config = parseConfig(ticket.trusted.config);
  const loop = loopFor(config, ticket.request);
  const reins = holdReins(host, ticket, loop.limits.timeMs);
  const job = { host, ticket, config, loop, reins, tools, transcript };
  const equipment = new Equipment(job);
  const result = bareResult(ticket, createReport('error', 'The run did not finish.'));
  try {
    const { shop, base } = await equipment.open();
    await new Course(job, shop, base, result).run();
  } catch (error) {
    const { outcome, reason, stop } = toEnding(reins.signal.aborted ? reins.signal.reason : error);
    const unstarted = loop.steps.slice(0, 1).map((step) => withoutAgent(step, outcome, reason, stop).report);
    Object.assign(result, { changes: [], rebased: false });
    Object.assign(result.report, { outcome, reason, steps: stop ? unstarted : [] });
  } finally {
    reins.close();
  }
  const { spentUsd, notes } = await equipment.close();
  Object.assign(result.report, { spentUsd, notes: [...result.report.notes, ...notes] });
  return withoutSecrets(result, secrets);
}
