import { describe, expect, test } from 'vitest';
import { findLoop } from '../../src/config/config.ts';
import { findConfig } from '../../src/config/load.ts';
import { parseConfig } from '../../src/recipes/index.ts';
import { planSteps } from '../../src/run/plan.ts';

const load = (text: string) => parseConfig({ path: 'leash.yml', text });

const CLEAN = `limits:
  usd: 5
  time: 30m
loops:
  nightly:
    on:
      every: 1d
      comment: [tidy]
      pull-request: true
    steps:
      - prompt: Tidy up.
        allow: [src/a.js]
`;

test('with no config, failures are fixed daily and pull requests are triaged, within finite limits', () => {
  expect(load('')).toMatchObject({
    model: 'sonnet',
    limits: { usd: 5, iterations: 5, turns: 20, timeMs: 1_800_000 },
    caps: { usdPerDay: 20, usdPerMonth: 200 },
    loops: [
      { name: 'fix-tests', on: { every: 86_400_000, comment: ['loop-fix'] }, steps: [{ uses: 'fix-tests' }] },
      { name: 'triage', on: { 'pull-request': true }, steps: [{ uses: 'triage' }] },
    ],
  });
});

describe('a file as people save or type it', () => {
  test.each([
    ['a byte order mark', `\uFEFF${CLEAN}`],
    ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['CR alone, after a comment', `# Leash\n${CLEAN}`.replaceAll('\n', '\r')],
    ['a capital alias', `${CLEAN}model: Sonnet`],
    ['a document marker', `---\n${CLEAN}...\n`],
    ['$5', CLEAN.replace('usd: 5', 'usd: $5')],
    ['"5"', CLEAN.replace('usd: 5', 'usd: "5"')],
    ['5.00 USD', CLEAN.replace('usd: 5', 'usd: 5.00 USD')],
    ['30 min', CLEAN.replace('30m', '30 min')],
    ['1D', CLEAN.replace('1d', '1D')],
    ['every day', CLEAN.replace('1d', 'every day')],
    ['yes', CLEAN.replace('true', 'yes')],
    ['a trigger with no value', CLEAN.replace(' true', '')],
    ['a command with its slash', CLEAN.replace('[tidy]', '/Tidy')],
    ['a string for a list', CLEAN.replace('[src/a.js]', 'src/a.js')],
    ['a Windows path', CLEAN.replace('[src/a.js]', '.\\src\\a.js')],
    ['a section that is all commented out', `${CLEAN}tests:\n  # runner: jest\n`],
  ])('%s gives the same config', (_, text) => expect(load(text)).toEqual(load(CLEAN)));

  test('comments alone are the defaults', () => expect(load('# limits:\n#   usd: 1\n')).toEqual(load('')));
});

test.each([
  ['limits:\n  usd_per_day: 3', 'leash.yml:2: limits.usd_per_day is not a known key. Did you mean "usd-per-day"?'],
  ['\nModel: opus', 'leash.yml:2: Model is not a known key. Did you mean "model"?'],
  ['tests:\n  runner: vitets', /^leash\.yml:2: tests\.runner must be one of .* Did you mean "vitest"\?$/],
  ['tests:\n  - runner: go\n  - runer: go', /^leash\.yml:3: tests\.1\.runer .* Did you mean "runner"\?$/],
  ['sandbox: requierd', /^leash\.yml:1: sandbox must be one of auto, required, off\. Did you mean "required"\?$/],
  ['limits: { usd: 0 }', /limits\.usd must be above 0; a limit cannot be switched off/],
  ['limits: { turns: -1 }', /limits\.turns must be above 0/],
  ['limits: { iterations: .inf }', /limits\.iterations must be a whole number/],
  ['limits: { usd: unlimited }', /limits\.usd must be an amount in US dollars/],
  ['limits:\n  usd: 2,50', /leash\.yml:2: limits\.usd must be an amount in US dollars.*"2,50"/],
  ['limits: { time: 30 }', /limits\.time must be a time .* with its unit/],
  ['loops: { a: { on: { every: 5 }, steps: { uses: triage } } }', /on\.every must be a time .* with its unit/],
  ['loops: { triage: { on: { cron: "@daily" } } }', /on\.cron must be a cron line.*five fields/],
  ['loops: { triage: { on: { cron: 0 0 30 2 * } } }', /never comes/],
  ['loops: { triage: { on: { cron: 1 1 * * *, timezone: Mars/Olympus } } }', /IANA time zone/],
  ['loops:\n  triage:\n    on:\n      cron: */5 * * * *', /not valid YAML.*Put quotes around/],
  ['loops: { a b: { steps: { uses: triage } } }', /loops\.a b must be at most 64 letters/],
  ['loops:\n  mine:\n    on: { every: 1d }', /^leash\.yml:2: loops\.mine\.steps needs at least one step/],
  ['loops: { a: { steps: { uses: triage, prompt: Hi } } }', /needs exactly one of `uses`, `prompt` and `skill`/],
  ['loops: { a: { steps: [{ id: one, prompt: A }, { prompt: B, needs: oen }] } }', /names "oen".*Did you mean "one"/],
  ['loops: { a: { steps: [{ id: x, prompt: A, needs: y }, { id: y, prompt: B, needs: x }] } }', /cycle.*: x, y/],
  ['loops: { a: { steps: [{ id: x, prompt: A }, { id: x, prompt: B }] } }', /steps\.1\.id is "x", like an earlier/],
  ['loops: { triage: { connectors: db } }', /names "db", which is not under the top-level/],
  ['protect: ../secrets', /protect must be a path inside the repository/],
  ['model: a\nmodel: b', /^leash\.yml:2: not valid YAML: Map keys must be unique/],
  ['limits:\n\tusd: 1', /^leash\.yml:2: not valid YAML: Tabs/],
  ['model:\u00a0opus\nsandbox: off', /^leash\.yml:1: .*no-break space/],
  ['```yaml\nmodel: opus\n```', /^leash\.yml:1: .*Markdown fence/],
  ['- model', /the file must be a map of keys/],
  [Buffer.from('\uFEFFmodel: opus', 'utf16le').toString(), /not UTF-8/],
  [
    `loops: {${Array.from({ length: 51 }, (_, n) => `l${n}: { steps: { uses: triage } }`)}}`,
    /51 loops; the most is 50/,
  ],
  [`# ${'x'.repeat(300_000)}`, /over the limit of 256 KiB/],
])('mistake %# is named', (text, message) => expect(() => load(text)).toThrow(message));

test("a step's limits are inherited, and stay inside its loop's", () => {
  const { loops } = load(`
limits: { usd: 9, turns: 7 }
loops:
  a:
    limits: { usd: 2 }
    steps: { prompt: Go, limits: { usd: 3, time: 2h, iterations: 2 } }`);
  expect(planSteps(loops[0])[0]?.limits).toMatchObject({ usd: 2, timeMs: 1_800_000, iterations: 2, turns: 7 });
});

test('a recipe can be run by its name without a loop in the config', () => {
  expect(findLoop(load(CLEAN), 'upgrade').steps).toMatchObject([{ id: 'upgrade', uses: 'upgrade' }]);
  expect(() => findLoop(load(CLEAN), 'nigthly')).toThrow('Did you mean "nightly"?');
});

test('.yaml is found, but not beside .yml', async () => {
  expect(await findConfig(async (path) => (path.endsWith('.yaml') ? 'a' : null))).toEqual({
    path: '.github/leash.yaml',
    text: 'a',
  });
  await expect(findConfig(async () => '')).rejects.toThrow('Keep one');
});
