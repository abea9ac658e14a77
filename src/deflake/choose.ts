// Picks the worst flake that can be made to fail, and whose repair could be proved in time. No model takes part.
import { formatDuration } from '../config/duration.ts';
import { withUnpatchedCheckout } from '../gate/clean-checkout.ts';
import { findReproduction } from '../hunt/reproduce.ts';
import { type Reproduction, runOnce } from '../hunt/reproduction.ts';
import type { RunContext } from '../loop/context.ts';
import { isPast, type KeptStep, keptFor } from '../loop/kept.ts';
import type { Choice, FoundTarget, StepInput } from '../loop/step-kind.ts';
import { adviceOnTime, planTime } from '../loop/time-plan.ts';
import type { Rate } from '../report/rate.ts';
import { includesTarget, type OpenTest } from '../report/target.ts';
import { listSome, plural } from '../report/text.ts';
import type { TestCase, Tests } from '../runners/tests.ts';
import { firstOfEach } from '../system/groups.ts';
import { failuresNeeded } from '../triage/paired-runs.ts';
import { timeBox } from '../triage/reruns.ts';
import { describeSetting, type Flake, needsNewSeeds, runsToSee, withNewSeeds } from './experiment.ts';
import { findOtherPolluters, namedPolluters } from './other-polluters.ts';
import { chanceOfProof } from './proof.ts';

/** Shares of the time that is left when the step begins. */
const SHARE_FOR_ONE = 0.1;
const SHARE_FOR_ALL = 0.4;
const LEAST_SUITE_RUNS = 3;
const FAILURES_FOR_A_RATE = 4;
/** About as many as show that the test is as strong, and that the repair holds in other conditions. */
const RUNS_BESIDE_THE_PROOF = 30;

type FlakeOrReason = { flake: Flake; proofMs: number } | { reason: string };

export async function chooseFlake(context: RunContext, input: StepInput): Promise<Choice> {
  const { step, at, targets } = input;
  const start = Date.now();
  const kept = keptFor(context, step);
  const isKept = (target: FoundTarget): boolean => includesTarget(kept?.targets ?? [], target);
  const timeMs = Math.min(context.deadline - start, step.limits.timeMs);
  const end = start + timeMs * SHARE_FOR_ALL;
  const eachMs = Math.max(timeMs * SHARE_FOR_ONE, LEAST_SUITE_RUNS * at.timings.suiteMs);
  const notes: string[] = [];
  const tooSlow: number[] = [];

  const waiting = [...targets.filter(isKept), ...targets.filter((target) => !isKept(target))];
  for (const [index, target] of waiting.entries()) {
    const name = JSON.stringify(target.name);
    if (index > 0 && Date.now() + eachMs / 2 > end) {
      notes.push(`No time was left to try ${plural(waiting.length - index, 'more flaky test')}.`);
      break;
    }
    context.progress.phase(`Reproducing ${name}`);
    const attempt = await reproduce(context, input, target, Math.min(eachMs, end - Date.now()));
    if ('reason' in attempt) {
      notes.push(`Nothing was spent on ${name}. ${attempt.reason}`);
      continue;
    }
    const { flake, proofMs } = attempt;
    context.progress.note(flake.failure.evidence);
    const others = flake.otherPolluters.map((test) => JSON.stringify(test.name));
    if (others.length > 0) context.progress.note(`It also fails after each of these: ${listSome(others)}.`);
    at.timings.targetsMs = proofMs;
    const own = isKept(target) ? kept : undefined;
    if (hasTime(context, input, own)) return { targets: [withOpenTestsOf(own, flake)], notes };
    tooSlow.push(proofMs);
    notes.push(
      `Nothing was spent on ${name}, whose proof would take about ${formatDuration(proofMs)}. ${flake.failure.evidence}`,
    );
  }

  if (tooSlow.length === 0)
    return { notes, isShortOfTime: false, reason: 'No flaky test could be reproduced, so nothing was spent.' };
  at.timings.targetsMs = Math.min(...tooSlow);
  const advice = adviceOnTime(at.timings, Date.now() - (context.deadline - context.timeMs));
  return {
    notes,
    isShortOfTime: true,
    reason: `No repair could be proved in the time left, so none was paid for. ${advice}`,
  };
}

/** It runs where the proof will, so that the rate and the pace are those of the proof. */
async function reproduce(
  context: RunContext,
  { at }: StepInput,
  target: FoundTarget,
  ms: number,
): Promise<FlakeOrReason> {
  const { run, suiteMs } = await at.triage();
  const opening = Date.now();
  return withUnpatchedCheckout(context, at.commit, async ({ tests }) => {
    const openMs = Date.now() - opening;
    const findLeftovers = await tests.recordFiles?.();
    const search = { run, suiteMs, deadline: Date.now() + ms, progress: context.progress };
    const found = await findReproduction(tests, target.failure, search);
    if (found.verdict === 'always fails') return { reason: `${found.reason} A test that always fails is not flaky.` };
    if (found.verdict !== 'reproduced') return { reason: found.reason };

    const { reproduction } = found;
    const rate = needsNewSeeds(reproduction) ? await rateWithNewSeeds(tests, reproduction, ms) : reproduction.rate;
    const failures = failuresNeeded(chanceOfProof(0));
    const runs = 2 * runsToSee(failures, rate) + RUNS_BESIDE_THE_PROOF;
    const openings = 2 * ((await findLeftovers?.()) ? failures : 1);
    const others = await findOtherPolluters(tests, reproduction, run, timeBox(Date.now, ms));
    return { flake: toFlake(target, reproduction, others), proofMs: runs * reproduction.runMs + openings * openMs };
  });
}

async function rateWithNewSeeds(tests: Tests, reproduction: Reproduction, ms: number): Promise<Rate> {
  const end = Date.now() + ms;
  const rate = { failed: 0, runs: 0 };
  do {
    const { result } = await runOnce(tests, withNewSeeds(reproduction, Math.random));
    rate.runs++;
    if (result === 'fail') rate.failed++;
  } while (rate.failed < FAILURES_FOR_A_RATE && Date.now() < end);
  return rate;
}

/** A patch that is paid for gets its proof however little time is left. */
function hasTime({ deadline }: RunContext, { step, at }: StepInput, kept?: KeptStep): boolean {
  if (kept && isPast(kept.progress.stage, 'started')) return true;
  const [now, { timeMs }] = [Date.now(), step.limits];
  return planTime(at.timings, { now, deadline: Math.min(deadline, now + timeMs), timeMs })?.leavesRoomForGate ?? false;
}

function toFlake(target: FoundTarget, reproduction: Reproduction, otherPolluters: TestCase[]): Flake {
  const { test, polluter, condition, scope, rate, command, failingOutput } = reproduction;
  const named = [test, ...namedPolluters(reproduction), ...otherPolluters];
  const openTests: OpenTest[] = named.map(({ name, file }) => ({ name, file }));
  // The searches may have got no further than the polluter's file.
  const file = polluter?.cases[0]?.file;
  if (file !== undefined && !named.slice(1).some((each) => each.file === file)) openTests.push({ name: null, file });
  const failure: Flake['failure'] = {
    ...target.failure,
    ...{ condition, scope, rate },
    class: polluter || condition.order ? 'order-dependent' : 'flaky',
    message: failingOutput,
    polluter: polluter?.name ?? null,
    reproduce: command,
    evidence: `It fails when it is run ${describeSetting(reproduction)}.`,
  };
  return { ...target, openTests, failure, reproduction, otherPolluters };
}

/** A kept patch may have changed another polluter than the one that was found this time. */
function withOpenTestsOf(kept: KeptStep | undefined, flake: Flake): Flake {
  const all = [flake, ...(kept?.targets ?? [])].flatMap(({ openTests = [] }) => openTests);
  return { ...flake, openTests: firstOfEach(all, ({ file, name }) => JSON.stringify([file, name])) };
}
