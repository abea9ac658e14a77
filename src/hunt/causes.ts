// Whether the results show that a condition, or the other tests that run with it, is why a test fails.

import { isPlain } from '../report/condition.ts';
import { firstOfEach } from '../system/groups.ts';
import { chanceIfAlike } from '../triage/chance.ts';
import { keyOf, partsOf } from './conditions.ts';
import { isSameMode, type RunMode, type RunResult, rateIn, type Suspect } from './results.ts';

// Four failures in four runs, against none in four, just meet this.
const CHANCE = 0.015;
/** Where runs are cheap, a cause is tested on to this: six failures in six runs, against none in six. */
export const SMALL_CHANCE = 0.0011;
const LEAST_FAILURES = 3;
const SCOPES: RunMode['scope'][] = ['alone', 'file', 'suite'];

export const ALONE: RunMode = { scope: 'alone', condition: {} };
export const WITH_FILE: RunMode = { scope: 'file', condition: {} };
export const ORDINARY: RunMode = { scope: 'suite', condition: {} };

/** The test fails in `mode`, and far less often in `control`. */
export interface Cause {
  mode: RunMode;
  control: RunMode;
}

export function hasFailedAlone(suspect: Suspect): boolean {
  return rateIn(suspect, ALONE).failed > 0;
}

/** The same runs without the condition. With no condition, it is the other tests that are in question. */
export function controlsOf(mode: RunMode): RunMode[] {
  if (!isPlain(mode.condition)) return [{ ...mode, condition: {} }];
  return mode.scope === 'alone' ? [WITH_FILE, ORDINARY] : [ALONE];
}

export function isShown(suspect: Suspect, { mode, control }: Cause, chance = CHANCE): boolean {
  const [there, without] = [rateIn(suspect, mode), rateIn(suspect, control)];
  if (there.failed < LEAST_FAILURES || chanceIfAlike(there, without) > chance) return false;
  // A test that passes now and then among the same tests is flaky, and one that fails in the control needs no order.
  const isAboutOrder = isPlain(mode.condition) || mode.condition.order !== undefined;
  if (isAboutOrder && (without.failed > 0 || (isPlain(mode.condition) && there.failed < there.runs))) return false;
  // Passes from before the first failure are no control: something else may have changed since.
  const since = suspect.results.slice(suspect.results.findIndex(({ failed }) => failed));
  return since.some((result) => isSameMode(result, control) && !result.failed);
}

/** The simplest cause that is shown: the fewest parts of a condition, and then the fewest other tests. */
export function findCause(suspect: Suspect): Cause | undefined {
  const failures = suspect.results.filter(({ failed }) => failed);
  const size = ({ scope, condition }: RunMode): number =>
    SCOPES.length * partsOf(condition).length + SCOPES.indexOf(scope);
  return firstOfEach(failures, ({ scope, condition }) => scope + keyOf(condition))
    .toSorted((a, b) => size(a) - size(b))
    .flatMap(({ scope, condition }) =>
      controlsOf({ scope, condition }).map((control) => ({ mode: { scope, condition }, control })),
    )
    .find((cause) => isShown(suspect, cause));
}

/** How many of its last runs it has failed in a row, if they include an ordinary run and it passed the first of those. */
export function failuresSinceFirstRuns({ results }: Suspect): number {
  const last = results.slice(results.findLastIndex(({ failed }) => !failed) + 1);
  const passedFirst = results[0]?.failed === false;
  return passedFirst && last.some((result) => isSameMode(result, ORDINARY)) ? last.length : 0;
}

/** A run in which it passed, if it has failed whenever no condition was varied, and never where it has passed. */
export function onlyPassInCondition(suspect: Suspect): RunResult | undefined {
  const passes = suspect.results.filter(({ failed }) => !failed);
  if (passes.some((pass) => isPlain(pass.condition) || rateIn(suspect, pass).failed > 0)) return undefined;
  // Unless it fails alone too, the usual order may just put it after a polluter.
  const mayBePolluted = !hasFailedAlone(suspect) && passes.some(({ condition }) => condition.order);
  return mayBePolluted ? undefined : passes[0];
}
