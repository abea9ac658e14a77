// Shows that a repaired test still fails when the code under it is broken, wherever the old test did.
import { Refused } from '../../gate/room.ts';
import { listSome, plural } from '../../report/text.ts';
import type { Experiments, Findings, RepairedTest, Version } from './experiment.ts';
import type { Mutant } from './mutants.ts';

const MOST_MUTANTS = 8;
/** The old test is flaky, so it has caught a fault only if it fails with it, and passes without it, this often by turns. */
const PAIRS = 5;
// Any test fails then, so it is no evidence.
const DOES_NOT_BUILD = /build failed|\.go:\d+:\d+: |SyntaxError|\bTS\d{4}\b|could not compile|COMPILATION ERROR/;

/** `isRewritten` says that an assertion has been replaced by another. */
export async function checkMutants(
  experiments: Experiments,
  { name, calm }: RepairedTest,
  mutants: readonly Mutant[],
  isRewritten: boolean,
): Promise<Findings> {
  const passes = async (version: Version, ...faults: Mutant[]): Promise<boolean> =>
    (await experiments.run(version, calm, faults)).result === 'pass';
  const onlyOldCatches = async (mutant: Mutant): Promise<boolean> => {
    for (let count = 0; count < PAIRS; count++) {
      if ((await passes('old', mutant)) || !experiments.hasTime()) return false;
      // A second try, since the flake itself may strike.
      if (!(await passes('old')) && !(await passes('old'))) return false;
    }
    return passes('now', mutant);
  };

  const caught: Mutant[] = [];
  const missed: Mutant[] = [];
  for (const mutant of mutants.slice(0, MOST_MUTANTS)) {
    if (!experiments.hasTime() || missed.length > 1) break;
    const { result, message } = await experiments.run('now', calm, [mutant]);
    if (result === 'fail' && !DOES_NOT_BUILD.test(message)) caught.push(mutant);
    if (result !== 'pass' || !(await onlyOldCatches(mutant))) continue;
    missed.push(mutant);
    if (isRewritten && mutant.isDirect) break;
  }

  const faults = listSome(missed.map(({ description }) => description));
  const finding = `With the patch, ${name} passes when the code under it is broken (${faults}), and the old test did not.`;
  // With the same assertions, a seed or a fake clock may rightly take the test along other paths.
  if (missed.some(({ isDirect }) => caught.length === 0 || (isDirect && isRewritten))) {
    throw new Refused(`${finding} It must check as much as before.`);
  }
  const doubts = missed.length > 0 ? [finding] : [];
  if (caught.length > 0) {
    const example = `such as ${caught[0]?.description}`;
    return {
      shown: [`${name} still failed with ${plural(caught.length, 'fault')} put into the code under it, ${example}.`],
      doubts,
    };
  }
  return { shown: [], doubts: [`Leash found no way to break the code under ${name} that the test notices.`] };
}
