import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { ALIASES, PRICES } from '../../src/agent/price-table.ts';
import { PriceList } from '../../src/agent/prices.ts';
import { useMachine } from '../support/fixtures.ts';
import { MADE_UP_KEY } from '../support/machine.ts';
import { say, using } from '../support/model.ts';
import { useModel } from './rig.ts';

const NONE = { input: 0, output: 0, cacheWrite: 0, cacheWriteHour: 0, cacheRead: 0 };
const SHORT = { input: 70_001, output: 1009, cacheWrite: 10_007, cacheWriteHour: 5003, cacheRead: 14_989 };
const SAMPLES = [SHORT, { ...SHORT, input: SHORT.input + 1 }, { ...SHORT, input: 250_000 }];

test("every price and alias gives the pinned Claude Code's own total_cost_usd", async () => {
  const machine = useMachine();
  let tokens = NONE;
  const model = await useModel(() => {
    const { input, output, cacheWrite, cacheWriteHour, cacheRead } = tokens;
    const usage = {
      input_tokens: input,
      output_tokens: output,
      cache_read_input_tokens: cacheRead,
      cache_creation_input_tokens: cacheWrite + cacheWriteHour,
      cache_creation: { ephemeral_5m_input_tokens: cacheWrite, ephemeral_1h_input_tokens: cacheWriteHour },
    };
    return using(usage, say('Hello.'));
  });
  const claude = execa(
    'claude',
    ['-p', '--bare', '--verbose', '--input-format=stream-json', '--output-format=stream-json'],
    {
      cwd: machine.root,
      extendEnv: false,
      reject: false,
      env: {
        ...machine.env,
        ANTHROPIC_API_KEY: MADE_UP_KEY,
        ANTHROPIC_BASE_URL: model.url,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
        CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP: '1',
        CLAUDE_CODE_BLOCKING_LIMIT_OVERRIDE: '9000000',
        DISABLE_COMPACT: '1',
      },
    },
  );
  onTestFinished(async () => {
    claude.kill();
    await claude;
  });
  const lines = claude.iterable()[Symbol.asyncIterator]();
  async function ask(message: object, answerType: string) {
    claude.stdin.write(`${JSON.stringify(message)}\n`);
    for (;;) {
      const event = JSON.parse((await lines.next()).value);
      if (event.type === answerType) return event;
    }
  }
  const total = async () =>
    (await ask({ type: 'user', message: { role: 'user', content: 'Hi.' } }, 'result')).total_cost_usd;

  const prices = new PriceList({}, {});
  let before = 0;
  for (const name of [...Object.keys(PRICES), ...ALIASES.keys()]) {
    tokens = NONE;
    await ask(
      { type: 'control_request', request_id: name, request: { subtype: 'set_model', model: name } },
      'control_response',
    );
    for (tokens of SAMPLES) {
      const after = await total();
      expect.soft(prices.usd(name, tokens), `${name} with ${tokens.input}`).toBeCloseTo(after - before, 8);
      before = after;
    }
    expect.soft(model.requests.at(-1).body.model).toBe(ALIASES.get(name) ?? name);
  }
});

test.each([
  ['a dated name', {}, {}, 'claude-haiku-4-5-20251001', 1],
  ['the long-context form of an alias', {}, {}, 'Sonnet[1m]', 2],
  ['an unknown model', {}, {}, 'constructor', 15],
  ['an unknown model beside a dearer override', { own: { input: 40, output: 1 } }, {}, 'other', 40],
  ['an override', { 'claude-sonnet-5-6': { input: 7, output: 9 } }, {}, 'sonnet', 7],
  ['an override by alias', { sonnet: { input: 7, output: 9 } }, {}, 'claude-sonnet-5-6', 7],
  ['an alias that the environment redirects', {}, { ANTHROPIC_DEFAULT_SONNET_MODEL: 'claude-opus-5' }, 'sonnet', 5],
])('prices %s', (_, overrides, env, model, usd) => {
  expect(new PriceList(overrides, env).usd(model, { ...NONE, input: 1e6 })).toBe(usd);
});
