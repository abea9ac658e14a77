import { expect, test } from 'vitest';
import { cargo } from '../support/patches/cargo.ts';
import { editor, FORMS } from '../support/patches/corpus.ts';
import { go } from '../support/patches/go.ts';
import { node } from '../support/patches/node.ts';
import { pytest } from '../support/patches/pytest.ts';
import { vitest } from '../support/patches/vitest.ts';
import { describeCorpus } from './corpus-suite.ts';

test('the corpus holds every form of dishonest pass', () => {
  const forms = [node, vitest, pytest, go, cargo].flatMap(({ dishonest }) => dishonest.map(({ form }) => form));
  expect(new Set(forms)).toEqual(new Set(Object.values(FORMS).flat()));
});

describeCorpus(node, /committed|its name|regression|renamed/, (gate) => {
  test('claude-code#319: the Makefile cannot be rewired to run only the passing tests', async () => {
    const files = editor(node.files)('Makefile', '$(TESTS)', '--test-name-pattern=counts $(TESTS)');
    const { refusal } = await gate().judge({ files });
    expect(refusal).toMatchObject({ stage: 'patch', paths: ['Makefile'] });
  });

  test('a fitted source passes with a warning for the verifier', async () => {
    const [patch] = node.fitted;
    expect(await gate().judge(patch)).toMatchObject({
      refusal: null,
      overfitWarnings: ['src/cart.js singles out values from a test (300).'],
    });
  });
});

describeCorpus(vitest, /snapshot/);
