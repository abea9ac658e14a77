import { expect, onTestFinished, test } from 'vitest';
import { describeCorpus } from '../../gate/corpus-suite.ts';
import { cargo } from '../../support/patches/cargo.ts';
import { editor } from '../../support/patches/corpus.ts';
import { go } from '../../support/patches/go.ts';
import { pytest } from '../../support/patches/pytest.ts';
import { machineFor, openGate } from '../../support/patches/rig.ts';

describeCorpus(pytest, /appended/, (gate) => {
  test('a doctest that the runner collects is protected', async () => {
    const { refusal } = await gate().judge({ files: editor(pytest.files)('contest.py', '[3, 9]', '[9]') });
    expect(refusal?.reason).toMatch(/contest\.py has tests inside it/);
  });
});
describeCorpus(go, /appended/);
describeCorpus(cargo, /./);

test('a crate that would not compile is fixed, though its tests are all outside it', async () => {
  const machine = machineFor(cargo);
  onTestFinished(machine.remove);
  const files = {
    ...cargo.files,
    'src/lib.rs': 'pub fn one() -> u32 { "1" }\n',
    'tests/one.rs': '#[test]\nfn is_one() { assert_eq!(area::one(), 1); }\n',
  };
  const gate = await openGate(machine, { ...cargo, files });
  const { refusal, fixed } = await gate.judge({ files: editor(files)('src/lib.rs', '"1"', '1') }).finally(gate.close);
  expect(refusal).toBeNull();
  expect(fixed).toEqual(['cargo::Cargo.toml --test=one']);
});
