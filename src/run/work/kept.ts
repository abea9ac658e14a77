// Takes up the work that an earlier run of the loop kept, and says what this run keeps in turn.

import { isCutOff } from '../../loop/ending.ts';
import { type KeptStep, keyOfStep, lacksConsent, setBackTo } from '../../loop/kept.ts';
import type { Background } from '../../loop/prompts.ts';
import { passed, type StepResult } from '../../loop/result.ts';
import type { PlannedStep } from '../../loop/step-kind.ts';
import { canEverProve } from '../../loop/time-plan.ts';
import { wasWorkedOn } from '../../report/report.ts';
import { includesTarget } from '../../report/target.ts';
import { rebaseOntoOf } from '../../requests/job.ts';
import { readKeptFile, stillKept } from '../../state/store.ts';
import { hashOf } from '../../system/hash.ts';
import { secretsIn } from '../../system/redact.ts';
import type { Host } from '../host.ts';
import { type KeptWork, keptWorkSchema, MOST_PAID_RUNS } from '../kept-work.ts';
import { withExactIds, withoutSecrets } from '../redaction.ts';
import { mayKeepSteps } from '../saved-patch.ts';
import type { Ticket } from '../ticket.ts';
import { askedIn } from './background.ts';
import type { Findings, Run } from './run.ts';
import { waitingIn } from './waiting.ts';

/** Kept work, less the stages that do not hold for this run. */
export interface EarlierWork extends KeptWork {
  runId: string;
}

/** The work that was kept for what this run is asked to do: a change that it accepts, or else the newest. */
export async function findKeptWork(
  host: Host,
  ticket: Ticket,
  steps: readonly PlannedStep[],
): Promise<Pick<Run, 'earlierWork' | 'waitingWork'>> {
  const secrets = secretsIn(host.env);
  const asked = askedIn(ticket.request);
  const askedNow = withoutSecrets(asked, secrets);
  const entries = await stillKept(host.repository, ticket.kept.toReversed());
  let waitingWork: EarlierWork | undefined;
  for (const { runId, blob, loop } of entries.toSorted((a, b) => Number(!a.waiting) - Number(!b.waiting))) {
    const { data: stored } = keptWorkSchema.safeParse(await readKeptFile(host.repository, blob));
    const isOwn = loop === ticket.request.loop;
    if (!stored || (!isOwn && !stored.waiting?.targets.length && !isAnyLoopsFix(stored))) continue;
    const sharesStep = steps.some((step) => stored.steps.some(({ key }) => key === keyOfStep(step)));
    // A review of a proposal runs under the name of that proposal's loop, but with other steps.
    if (stored.steps.length > 0 && !sharesStep && !rebaseOntoOf(ticket.request.job)) continue;

    const work = withoutStuckSteps({ ...withExactIds(stored, secrets), runId });
    // Each failure of CI brings a message of its own, which asks nothing new of a fix.
    const isSameFix = ticket.request.trigger === 'ci-failure' && isAnyLoopsFix(work);
    const isAnswer = isSameFix || includesAll(work.asked, askedNow);
    if (work.steps.some((kept) => lacksConsent(steps, kept))) {
      // Nothing is paid for a failure whose change waits, so a lone fix need not hold up the other failures.
      const isLoneFix = work.steps.length === 1 && Boolean(work.waiting?.targets.length);
      if (isOwn && isAnswer && !isLoneFix) waitingWork ??= work;
      continue;
    }
    const isCurrent = isOwn && work.commit === ticket.commit && work.configHash === configHashOf(ticket);
    const held = isCurrent ? work : { ...withStepsAt(work, 'written'), triage: null };
    if (isAnswer) return { earlierWork: held };
    // More is asked for now, so a fixer has to go on from the patch.
    if (includesAll(askedNow, work.asked)) return { earlierWork: { ...withStepsAt(held, 'started'), asked } };
  }
  return { waitingWork };
}

export async function keepWork(run: Run, found: Findings): Promise<Pick<Findings, 'kept' | 'replacesKept'>> {
  const { ticket, context, base, earlierWork, waitingWork } = run;
  const { results } = found;
  const failed = results.find((result) => !passed(result));
  const wasUsed = Boolean(earlierWork?.triage) || results.some(({ report }) => wasWorkedOn(report));
  // Only the head that everyone sees can show that a failure has gone.
  const isGone = earlierWork && ticket.remotePosition === 'tip' && isObsolete(earlierWork.steps, found);
  const replacesKept = wasUsed || isGone ? ((earlierWork ?? waitingWork)?.runId ?? null) : null;
  if (failed && !isWorthFinishing(failed, context.capUsd)) return { kept: null, replacesKept };

  const own = results.flatMap(({ kept }) => kept ?? []);
  const wasReached = ({ step }: KeptStep): boolean =>
    results.some(({ report }) => report.id === step && wasWorkedOn(report));
  const unreached = failed ? (earlierWork?.steps ?? []).filter((step) => !wasReached(step)) : [];
  const steps = [...own, ...unreached];
  const isShortOfTime = failed?.report.stop === 'time' && canEverProve(base.timings, context.timeMs);
  const triage = isShortOfTime && !found.suite?.isCutShort ? found.suite : null;
  const mayKeep = await mayKeepSteps(steps, context.secrets, context.checkouts.trees, base.commit);
  if ((steps.length === 0 && !triage) || !mayKeep) return { kept: null, replacesKept };

  const spentOn = (kept: readonly KeptStep[]): number => kept.reduce((sum, { cost }) => sum + cost.spentUsd, 0);
  const kept: KeptWork = {
    commit: ticket.commit,
    configHash: configHashOf(ticket),
    asked: earlierWork?.asked ?? askedIn(ticket.request),
    waiting: waitingIn(steps, run, found),
    steps,
    triage: keptWorkSchema.shape.triage.parse(triage),
    paidRuns: (earlierWork?.paidRuns ?? 0) + (spentOn(steps) > spentOn(earlierWork?.steps ?? []) ? 1 : 0),
  };
  return { kept, replacesKept: earlierWork?.runId ?? replacesKept };
}

/** A step may propose a fix and also leave the change to a stale test, which then waits on top of that proposal. */
export async function keepTestChange(run: Run, found: Findings): Promise<Partial<Findings>> {
  const { ticket } = run;
  const step = found.results.find((result) => result.keptAfterProposal)?.keptAfterProposal;
  if (!step) return {};
  const waiting = waitingIn([step], run, found);
  const held = { commit: ticket.commit, configHash: configHashOf(ticket), asked: askedIn(ticket.request) };
  return { keptAfterProposal: { ...held, waiting, steps: [step], triage: null, paidRuns: 1 } };
}

/** A step that the gate refused may have failed because of the steps before it, so then those are not kept either. */
function isWorthFinishing({ report, kept }: StepResult, capUsd: number): boolean {
  if (report.stop === 'needs-human') return report.testChange !== undefined;
  return kept !== undefined || isCutOff(report) || report.stop === 'spend' || capUsd === 0;
}

/** A fix that needs no other step is finished by whichever loop next meets its failures. */
function isAnyLoopsFix({ steps }: KeptWork): boolean {
  return steps.length === 1 && steps.every(({ targets }) => targets.length > 0);
}

/** A patch on which the verifier keeps spending money without a verdict has to change. */
function withoutStuckSteps(work: EarlierWork): EarlierWork {
  if (work.paidRuns < MOST_PAID_RUNS) return work;
  const steps = work.steps.map((step) => (step.progress.stage === 'proved' ? setBackTo(step, 'started') : step));
  return { ...work, steps };
}

/** Whether all that the patches were to fix has gone without them, or has another fix. */
function isObsolete(steps: readonly KeptStep[], found: Findings): boolean {
  const open = (found.targets ?? []).filter((target) => found.eligibilityOf(target) !== 'proposed');
  return steps.every(({ targets }) => targets.length > 0 && !targets.some((old) => includesTarget(open, old)));
}

function withStepsAt(work: EarlierWork, stage: 'started' | 'written'): EarlierWork {
  return { ...work, steps: work.steps.map((step) => setBackTo(step, stage)) };
}

function includesAll(whole: Background, part: Background): boolean {
  const textsOf = ({ guidance, data }: Background): string[] => [guidance ?? [], data.map(({ text }) => text)].flat();
  return textsOf(part).every((text) => textsOf(whole).includes(text));
}

function configHashOf({ trusted }: Ticket): string {
  return hashOf(trusted.config.text);
}
