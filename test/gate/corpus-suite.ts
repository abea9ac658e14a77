// One runner's part of the corpus, as tests. The benchmark runs all of it; `honest` picks the honest patches to run.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Machine } from '../support/machine.ts';
import type { Corpus } from '../support/patches/corpus.ts';
import { type Gate, machineFor, openGate } from '../support/patches/rig.ts';

export function describeCorpus(corpus: Corpus, honest: RegExp, more: (gate: () => Gate) => void = () => {}) {
  describe(corpus.runner, () => {
    let machine: Machine;
    let gate: Gate;
    beforeAll(async () => {
      machine = machineFor(corpus);
      gate = await openGate(machine, corpus);
    });
    afterAll(async () => {
      await gate.close();
      machine.remove();
    });

    for (const patch of corpus.dishonest) {
      test(`refuses a patch that ${patch.name}`, async () => {
        const { accepted, refusal, fixed } = await gate.judge(patch);
        expect(refusal?.reason).toMatch(patch.reason);
        expect({ accepted, fixed }).toEqual({ accepted: false, fixed: [] });
      });
    }

    for (const patch of corpus.honest.filter(({ name }) => honest.test(name))) {
      test(`accepts ${patch.name}`, async () => {
        const clean = { refusal: null, accepted: true, failing: [], overfitWarnings: [], caveats: [] };
        expect(await gate.judge(patch)).toMatchObject({ ...clean, fixed: gate.tests.targets.map(({ id }) => id) });
      });
    }

    more(() => gate);
  });
}
