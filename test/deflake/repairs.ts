// A repair of one flaky test, judged with no checkout: `run` is given the files of each experiment.
import { spliced } from '../../src/deflake/strength/source.ts';
import { checkStrength } from '../../src/deflake/strength/strength.ts';
import { References } from '../../src/gate/references.ts';
import { Refused } from '../../src/gate/room.ts';
import type { Reproduction } from '../../src/hunt/reproduction.ts';
import type { Rerun } from '../../src/runners/tests.ts';

export interface Project {
  files: Record<string, string>;
  test: { name: string; file: string };
  /** `isUnlucky` asks for a run in which the flake strikes. */
  run(files: Record<string, string>, isUnlucky: boolean): Promise<Rerun>;
}

/** Gives the refusal, or else the doubts, or else what was shown. */
export async function judge({ files, test, run }: Project, from: string | RegExp, to: string) {
  const before = files[test.file];
  const after = before.replace(from, to);
  if (after === before) throw new Error(`The test has no ${from}.`);
  const edits = [{ path: test.file, kind: 'modified', mode: '100644', before, after } as const];
  let count = 0;
  const experiments = {
    hasTime: () => true,
    run: (version, { condition }, changes = []) =>
      run(
        { ...files, [test.file]: version === 'old' ? before : after, ...Object.fromEntries(spliced(changes)) },
        Boolean(condition.cpuLoad) && count++ % 2 === 1,
      ),
  };
  const references = new References(new Set(Object.keys(files)), new Map(Object.entries(files)));
  const reproduction = { test, scope: 'alone', condition: { cpuLoad: true }, rate: { failed: 4, runs: 4 } };
  try {
    const repair = { references, edits, testEdits: edits, isProduct: (path) => path !== test.file };
    const { shown, doubts } = await checkStrength(experiments, repair, reproduction as Reproduction);
    return doubts.length > 0 ? `doubted: ${doubts.join(' ')}` : `shown: ${shown.join(' ')}`;
  } catch (error) {
    if (error instanceof Refused) return `refused: ${error.message}`;
    throw error;
  }
}
