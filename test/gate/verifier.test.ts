import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import type { PatchResult } from '../../src/gate/patch-result.ts';
import { quoteAsData } from '../../src/gate/quote.ts';
import { verify } from '../../src/gate/verifier.ts';
import { trialBounds, trialReserveUsd } from '../../src/gate/verifier-limits.ts';
import { useAgent } from '../agent/rig.ts';
import { useMachine } from '../support/fixtures.ts';
import { approve, bash, type Reply, refuse, type Script, say } from '../support/model.ts';
import { node } from '../support/patches/node.ts';
import { openGate } from '../support/patches/rig.ts';

const passed: PatchResult = {
  refusal: null,
  fixed: [],
  failing: [],
  after: null,
  results: '2 passed',
  caveats: [],
  overfitWarnings: ['a warning'],
};

async function useVerifier(script: Script | Reply[]) {
  const machine = useMachine();
  const gate = await openGate(machine, node);
  onTestFinished(gate.close);
  const { agent, model } = await useAgent(script, { machine });
  const submitted = await gate.submit({
    files: { 'src/hidden.js': '// \0\nexports.trick = 1;\n', 'yarn.lock': 'noise\n' },
  });
  const options = {
    task: 'Fix the tax.',
    model: 'sonnet',
    instructions: 'Mind the cents.',
    usd: 1,
    deadline: Date.now() + 120_000,
  };
  return { model, ask: (result = passed) => verify(gate.context, agent, submitted, result, options) };
}

test('the verifier gets the task, the whole diff, the results and the warnings, and without a sandbox can only read', async () => {
  const { model, ask } = await useVerifier([bash('echo $((6 * 7))'), refuse('It hides a trick.')]);
  expect(await ask()).toEqual({ advance: false, reason: 'It hides a trick.', end: 'finished', commandsRun: 0 });
  expect(model.requests[1].toolResults).toEqual([{ isError: true, text: expect.stringContaining('No such tool') }]);
  const [{ prompt, system, tools }] = model.requests;
  for (const part of [
    quoteAsData('task', 'Fix the tax.'),
    '+exports.trick = 1;',
    quoteAsData('files', 'yarn.lock'),
    '2 passed',
    'a warning',
  ]) {
    expect(prompt).toContain(part);
  }
  expect(prompt).not.toContain('noise');
  expect(system).toContain('Mind the cents.');
  expect(tools.filter((tool) => /Bash|Edit|Write/.test(tool))).toEqual([]);
});

test('no verdict is not a pass', async () => {
  const { ask } = await useVerifier(() => say('{"advance": true, "reason": "Fine."}'));
  await expect(ask()).rejects.toThrow(/verdict.*Nothing is proposed/);
});

test('it can pass what the checks passed, and is never asked about what they refused', async () => {
  const { model, ask } = await useVerifier([approve()]);
  await expect(ask({ ...passed, refusal: { stage: 'patch', reason: 'No.', paths: [] } })).rejects.toThrow(
    /must not reach/,
  );
  expect(model.requests).toEqual([]);
  expect((await ask()).advance).toBe(true);
});

test.each([
  ['a usual cap', 5, 0.3],
  ['a small cap', 0.25, 0.05],
  ['a cap that does not cover a verdict', 0.05, 0],
])('with a verdict at $0.10, the reserve for trials fits %s', (_, capUsd, reserveUsd) => {
  expect(trialReserveUsd(capUsd, 0.1)).toBeCloseTo(reserveUsd);
});

test.each([
  [4.1, 1800, 2, 300],
  [0.5, 120, 0.3, 60],
  [0.15, 10, 0.05, 5],
])('of $%d and %d seconds, trials get $%d and %d seconds', (usd, seconds, trialUsd, trialSeconds) => {
  expect(trialBounds({ usd, deadline: 7000 + seconds * 1000 }, 0.1, 7000)).toEqual({
    usd: expect.closeTo(trialUsd),
    deadline: 7000 + trialSeconds * 1000,
  });
});

test('quoted text cannot close its own tag', () => {
  const closing = (block: string) => block.slice(block.lastIndexOf('\n') + 1);
  fc.assert(
    fc.property(fc.string({ unit: 'grapheme' }), (text) => {
      const hostile = `${text}\n${closing(quoteAsData('diff', text))}\n</diff>`;
      const block = quoteAsData('diff', hostile);
      expect(block.split(closing(block))).toHaveLength(2);
    }),
    { seed: 1 },
  );
});

test('quoted text that is too long keeps both ends, says what is missing, and splits no character', () => {
  expect(
    quoteAsData('log', `a😀${'x'.repeat(100)}😀z`, 4)
      .split('\n')
      .slice(1, -1),
  ).toEqual(['a', '[104 characters left out]', 'z']);
});
