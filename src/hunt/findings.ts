// What the results so far say about a test that has failed.
import { describeCondition, isPlain } from '../report/condition.ts';
import type { Rate } from '../report/rate.ts';
import type { Failure } from '../report/report.ts';
import { plural } from '../report/text.ts';
import { describeScope } from '../report/way.ts';
import type { Tests } from '../runners/tests.ts';
import { groupBy } from '../system/groups.ts';
import { type Classification, failureOf, NEVER_EXCUSED } from '../triage/cases.ts';
import { RERUNS_TO_BE_REAL } from '../triage/confirm.ts';
import {
  ALONE,
  type Cause,
  failuresSinceFirstRuns,
  findCause,
  hasFailedAlone,
  ORDINARY,
  onlyPassInCondition,
} from './causes.ts';
import { inCondition } from './conditions.ts';
import { PROOF_ROUNDS } from './polluters.ts';
import { commandOf } from './reproduction.ts';
import { type RunMode, rateIn, rateOf, type Suspect } from './results.ts';

const RUNS_TO_BE_REAL = 3;
const FAILURES_TO_BE_STUCK = 6;

export function findingOf(suspect: Suspect, tests: Tests): Failure {
  const { test } = suspect;
  const { mode, ...classification } = classify(suspect);
  const setting = suspect.afterPolluter ?? { ...mode, test };
  const isExact = inCondition(tests, setting.condition).hasExactCommand(setting.polluter?.cases ?? [], test);
  const caveats = [
    !isExact && 'No plain command does just the same, so the one given only comes near.',
    test.kind === 'file' && NEVER_EXCUSED,
  ];
  return failureOf(test, {
    ...classification,
    ...(test.kind === 'file' && classification.class !== 'real' && { class: 'unknown' }),
    evidence: [classification.evidence, ...caveats].filter(Boolean).join(' '),
    reproduce: commandOf(tests, setting),
  });
}

/** `mode` is how the command in the report runs it. */
type ClassifiedSuspect = Classification & { mode: RunMode };

function classify(suspect: Suspect): ClassifiedSuspect {
  const { afterPolluter, results, origin } = suspect;
  if (afterPolluter?.polluter) {
    const { name } = afterPolluter.polluter;
    const evidence = `It passes alone, and fails after ${name}.`;
    const rate = { failed: PROOF_ROUNDS, runs: PROOF_ROUNDS };
    return { class: 'order-dependent', evidence, polluter: name, ...measured(afterPolluter, rate) };
  }
  if (!suspect.hasPassed) {
    const found = { rate: rateOf(results), mode: hasFailedAlone(suspect) ? ALONE : origin };
    return results.length < RUNS_TO_BE_REAL
      ? {
          class: 'unknown',
          evidence: 'It has not passed, but it had too few runs to say that it never does.',
          ...found,
        }
      : { class: 'real', evidence: 'It failed in every run and every condition, so it is not flaky.', ...found };
  }
  const pass = onlyPassInCondition(suspect);
  if (pass) return failingAsUsual(suspect, pass);
  const inARow = failuresSinceFirstRuns(suspect);
  if (suspect.failsOnLeftovers || (inARow >= FAILURES_TO_BE_STUCK && !failedBefore(suspect, inARow))) {
    const evidence = suspect.failsOnLeftovers
      ? 'It fails on files that an earlier run left behind: it passes in a copy of the folder without them.'
      : 'It passed at first, and has failed in every run since. An earlier run may have left something behind.';
    const mode = hasFailedAlone(suspect) ? ALONE : ORDINARY;
    return { class: 'flaky', evidence, ...measured(mode, rateIn(suspect, mode)) };
  }
  const cause = findCause(suspect);
  return cause ? withCause(suspect, cause) : withoutCause(suspect);
}

/** A test that is red in every ordinary run is broken, even if another time zone or order hides that. */
function failingAsUsual(suspect: Suspect, pass: RunMode): ClassifiedSuspect {
  const rate = rateOf(suspect.results.filter(({ condition }) => isPlain(condition)));
  const isSure = rate.runs >= RERUNS_TO_BE_REAL;
  const doubt = isSure ? '' : ' It had too few runs to say that it needs that.';
  return {
    class: isSure ? 'real' : 'unknown',
    evidence: `It has passed only when a condition was varied, first ${describeCondition(pass.condition)}.${doubt}`,
    rate,
    mode: hasFailedAlone(suspect) ? ALONE : ORDINARY,
  };
}

function failedBefore({ results }: Suspect, lastRuns: number): boolean {
  return results.slice(0, -lastRuns).some(({ failed }) => failed);
}

function measured({ scope, condition }: RunMode, rate: Rate): Omit<ClassifiedSuspect, 'class' | 'evidence'> {
  return { rate, scope, ...(!isPlain(condition) && { condition }), mode: { scope, condition } };
}

function withCause(suspect: Suspect, { mode, control }: Cause): ClassifiedSuspect {
  const { failed, runs } = rateIn(suspect, control);
  const passes = `passed ${runs - failed} of ${plural(runs, 'run')}`;
  const found = measured(mode, rateIn(suspect, mode));
  if (!isPlain(mode.condition)) {
    const evidence = `It ran ${describeScope(mode.scope)}. Without that condition, it ${passes}.`;
    return { class: mode.condition.order ? 'order-dependent' : 'flaky', evidence, ...found };
  }
  const evidence =
    mode.scope === 'alone'
      ? `It needs another test to run before it: it fails alone, and ${passes} ${describeScope(control.scope)}.`
      : `It fails ${describeScope(mode.scope)}, and ${passes} alone. The polluter was not found.`;
  return { class: 'order-dependent', evidence, ...found };
}

function withoutCause({ results, origin }: Suspect): ClassifiedSuspect {
  const [most = []] = groupBy(results, ({ scope }) => scope).toSorted((a, b) => rateOf(b).failed - rateOf(a).failed);
  const scope = most[0]?.scope ?? origin.scope;
  const found = { class: 'flaky', ...measured({ scope, condition: {} }, rateOf(most)) } as const;
  if (results.some(({ failed, condition }) => failed && isPlain(condition))) {
    return {
      ...found,
      evidence: `It both passes and fails ${describeScope(scope)}, and needs no special condition to fail.`,
    };
  }
  const evidence = `It first failed ${describeCondition(origin.condition)}, but the runs do not show that this is the cause.`;
  return { ...found, evidence, mode: origin };
}
