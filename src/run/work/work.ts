// The second phase: the only one that runs the repository's code or the model. It writes no state and pushes nothing.
import { LeashError } from '../../system/errors.ts';
import { secretsIn } from '../../system/redact.ts';
import type { Host } from '../host.ts';
import { withExactIds, withoutSecrets } from '../redaction.ts';
import type { Ticket, WorkResult } from '../ticket.ts';
import { collectChanges, interrupted, toWorkResult } from './collect.ts';
import { burnInChangedTests, recheckHuntedTests } from './extra-reruns.ts';
import { huntIfAsked, quarantineHunted } from './hunt.ts';
import { keepTestChange, keepWork } from './kept.ts';
import { checkGoal, checkIf, checkWhatIsLeft } from './nothing-to-do.ts';
import { keepProposalInOutage, retestOpenProposals } from './open-proposals.ts';
import { compareWithLastGreen } from './regressions.ts';
import { RunResources, type WorkOptions } from './resources.ts';
import { NOTHING_FOUND, type Run, type WorkStage } from './run.ts';
import { rebaseIfAsked, runSteps } from './steps.ts';
import { checkBase, checkTriageTime, compareWithUpstream, searchForCauses, triageBase } from './triage-base.ts';
import { setUpUpdate } from './update.ts';
import { checkWaitingWork } from './waiting.ts';

/** In order. The first that comes to a conclusion ends the run. */
const STAGES: WorkStage[] = [
  checkIf, // the loop's `if`
  checkGoal, // a goal that is already met
  setUpUpdate, // a bot's update that cannot be installed
  triageBase, // which tests fail on this commit
  compareWithLastGreen, // whether those that are unstable have always been
  checkBase, // which checks fail, and so what the targets are
  compareWithUpstream, // which of that the branch brought
  checkTriageTime,
  retestOpenProposals, // what is already proposed, and so which targets earn a fix
  checkWhatIsLeft, // an open proposal that leaves nothing to do
  checkWaitingWork, // the same work, done already, that a person has yet to accept
  searchForCauses, // the code or the environment, and which commit
  keepProposalInOutage,
  burnInChangedTests, // whether a pull request's new tests are stable
  recheckHuntedTests, // whether what a hunt quarantined still fails
  huntIfAsked, // which tests are unstable in other conditions
  quarantineHunted, // unless a commit has made them so
  rebaseIfAsked,
  runSteps, // agent and gate, for each step
  keepWork, // for the next run, should this one not get to its proposal
  keepTestChange, // for a person, beside a proposal
  collectChanges,
];

/** Once it has begun, it always gives a result, with what was found and spent, however the work ended. */
export async function work(host: Host, ticket: Ticket, options: WorkOptions): Promise<WorkResult> {
  if (ticket.lease && ticket.attempt !== host.env.GITHUB_RUN_ATTEMPT) {
    throw new LeashError('An earlier attempt may have spent the money reserved for this job. Start a new run.');
  }
  const secrets = secretsIn(host.env);
  // Admission has masked the secrets that it holds, which are not these.
  const failedCi = withoutSecrets(ticket.failedCi, secrets);
  const resources = new RunResources(host, { ...withExactIds(ticket, secrets), failedCi }, options);

  let found = NOTHING_FOUND;
  let run: Run | undefined;
  try {
    run = await resources.open();
    for (const stage of STAGES) {
      if (!found.conclusion) found = { ...found, ...(await stage(run, found)) };
    }
  } catch (error) {
    found = interrupted(found, resources.loop, resources.signal.aborted ? resources.signal.reason : error, run);
  }

  const cost = await resources.close();
  return withoutSecrets(toWorkResult(ticket, resources.loop, found, cost), secrets);
}
