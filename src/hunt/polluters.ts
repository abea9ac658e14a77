import type { Progress } from '../report/progress.ts';
import type { TestRun, Tests } from '../runners/tests.ts';
import { casesWithId } from '../triage/cases.ts';
import { PolluterSearch } from '../triage/polluter.ts';
import { Reruns, type TimeBox } from '../triage/reruns.ts';
import { inCondition } from './conditions.ts';
import type { Setting } from './reproduction.ts';

// Chance alone gives four failures after a suspect and four passes without it at most once in 256 tries. That is fewer
// rounds than triage makes, because a hunt has many tests to explain in little time.
export const PROOF_ROUNDS = 4;

interface Search {
  tests: Tests;
  progress: Progress;
  /** The names of the polluters that have been proved. It is added to. */
  known: Set<string>;
  expired: TimeBox;
}

/** Narrows `setting`, in which the test failed in `run`, to the test and its polluter. */
export async function afterPolluter(setting: Setting, run: TestRun, search: Search): Promise<Setting | null> {
  const { tests, progress, known, expired } = search;
  const [victim] = casesWithId(run, setting.test.id);
  const reruns = new Reruns(inCondition(tests, setting.condition));
  const polluter =
    victim && (await new PolluterSearch({ run, reruns, progress }, known, PROOF_ROUNDS).find(victim, expired));
  return polluter ? { ...setting, scope: 'after', polluter } : null;
}
