// Shows that a repaired test still fails when the code under it is broken, wherever the old test did.
import { Refused } from '../../gate/room.ts';
import { listSome, plural } from '../../report/text.ts';
import type { RepairedTest, StrengthEvidence, StrengthExperiments, Version } from './experiment.ts';
import type { Mutant } from './mutants.ts';

const MOST_MUTANTS = 8;
/**
 * The old test is flaky, so it runs by turns with and without a fault. It has caught the fault if it passes this often
 * without it, and never with it. Luck does that less than once in 100, whatever its rate.
 */
const PASSES_OF_OLD = 7;
const MOST_PAIRS = 40;
// Any test fails then, so it is no evidence.
const DOES_NOT_BUILD =
  /build failed|\.go:\d+:\d+: |(?:Syntax|Indentation)Error|\bTS\d{4}\b|could not compile|COMPILATION ERROR/;

/** `isRewritten` says that an assertion has been replaced by another. */
export async function checkMutants(
  experiments: StrengthExperiments,
  { name, passing }: RepairedTest,
  mutants: readonly Mutant[],
  isRewritten: boolean,
): Promise<StrengthEvidence> {
  const passes = async (version: Version, ...faults: Mutant[]): Promise<boolean> =>
    (await experiments.run(version, passing, faults)).result === 'pass';
  const onlyOldCatches = async (mutant: Mutant): Promise<boolean> => {
    for (let pairs = 0, passed = 0; passed < PASSES_OF_OLD; pairs++) {
      if (pairs === MOST_PAIRS || (await passes('old', mutant)) || !experiments.hasTime()) return false;
      if (await passes('old')) passed++;
    }
    return passes('now', mutant);
  };

  const caught: Mutant[] = [];
  const missed: Mutant[] = [];
  const refusal = (): Refused => new Refused(`${describeMissed(name, missed)} It must check as much as before.`);
  let tried = 0;
  for (const mutant of mutants.slice(0, MOST_MUTANTS)) {
    if (!experiments.hasTime()) break;
    tried++;
    const { result, message } = await experiments.run('now', passing, [mutant]);
    if (result === 'fail' && !DOES_NOT_BUILD.test(message)) caught.push(mutant);
    const mayRefuse = isRewritten && mutant.isDirect;
    if (result !== 'pass' || (missed.length > 0 && !mayRefuse) || !(await onlyOldCatches(mutant))) continue;
    missed.push(mutant);
    if (mayRefuse) throw refusal();
  }
  // With the same assertions, a seed or a fake clock may rightly take the test past some of the code, but not all of it.
  if (missed.length > 0 && caught.length === 0 && experiments.hasTime()) throw refusal();

  const doubts = missed.length > 0 ? [describeMissed(name, missed)] : [];
  const [example] = caught;
  if (!example)
    return { shown: [], doubts: [...doubts, `No fault that Leash put into the code under ${name} made it fail.`] };
  const what = `Leash broke the code under ${name} in ${plural(tried, 'way')}, one at a time.`;
  return { shown: [`${what} The test noticed ${caught.length}, such as ${example.description}.`], doubts };
}

function describeMissed(name: string, missed: readonly Mutant[]): string {
  const faults = listSome(missed.map(({ description }) => description));
  return `With the patch, ${name} passes when the code under it is broken (${faults}), and the old test did not.`;
}
