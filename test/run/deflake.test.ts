// The recipe from end to end, on a test that fails after another in its file.
import { expect, test } from 'vitest';
import { defaultConfig, parseConfig } from '../../src/recipes/index.ts';
import { useWorld } from '../support/fixtures.ts';
import { write } from '../support/model.ts';
import { maths, testFile } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const PATH = 'test/cart.test.js';
const HEAD =
  "import assert from 'node:assert/strict';\nimport { test } from 'node:test';\nimport { add, clear, size } from '../src/cart.js';\n";
const FILLS = "test('fills', () => {\n  add('pear');\n  assert.equal(size(), 1);\n});\n";
const EMPTY = "test('starts empty', () => {\n  assert.equal(size(), 0);\n});\n";
const OTHER = "test('clears', () => {\n  clear();\n  assert.equal(size(), 0);\n});\n";
const TIDY = FILLS.replace('\n});', '\n  clear();\n});');
const CART = {
  'package.json': maths()['package.json'],
  'src/cart.js':
    'const items = [];\nexport const add = (item) => items.push(item);\nexport const clear = () => items.splice(0);\nexport const size = () => items.length;\n',
  [PATH]: HEAD + FILLS + EMPTY + OTHER,
};
const edit = (...tests: string[]) => [write(PATH, HEAD + tests.join(''))];

test('a repair is proved and proposed without its edit of another test, and is not paid for twice', async () => {
  // That test needs its import back too.
  const okImport = "import { ok } from 'node:assert';\n";
  const other = OTHER.replace('assert.equal(size(), 0)', 'ok(size() === 0)');
  const script = fixer(edit(TIDY, EMPTY, OTHER.replace('size(), 0', '0, 0')));
  const world = await useWorld({ files: { ...CART, [PATH]: okImport + HEAD + FILLS + EMPTY + other }, script });
  const report = await world.leash(['run', 'deflake']);
  expect(report).toMatchObject({ outcome: 'proposed', reason: expect.stringContaining('11 of 11 runs without') });
  expect(world.repo.file(PATH, report.branch)?.trim()).toBe((okImport + HEAD + TIDY + EMPTY + other).trim());
  const [{ title, body }] = world.repo.pulls;
  expect(title).toBe('Repair the flaky test "starts empty"');
  expect(body).toMatch(/^> \[!WARNING\]\n.*cart\.test\.js[\s\S]*0 of 11 with it[\s\S]*1 time in 1,000/);
  expect(body).toMatch(/With an assertion made to fail, "starts empty" failed[\s\S]*noticed 1/);

  world.push({ 'README.md': 'A cart.\n' });
  const again = await world.leash(['run', 'deflake']);
  expect(again).toMatchObject({ outcome: 'skipped', spentUsd: 0, reason: expect.stringContaining('already proposed') });

  world.push({ [PATH]: okImport + HEAD + FILLS + EMPTY.replace('{\n', '{\n  clear();\n') + other });
  // Or the run would go on to spend minutes on trying to make it fail.
  await world.cli(['quarantine', 'remove', 'starts empty']);
  await world.leash(['run', 'deflake']);
  expect(world.repo.pulls).toMatchObject([{ state: 'closed' }]);
});

test('a repair may change every test that is shown to pollute, if each stays as strong', async () => {
  const pours = FILLS.replace('fills', 'pours').replace('size(), 1', 'size() > 0, true');
  const tidy = pours.replace('\n});', '\n  clear();\n});');
  const script = fixer(
    edit(TIDY.replace(/ {2}assert.*\n/, ''), tidy, EMPTY, OTHER),
    edit(TIDY, tidy, EMPTY, OTHER.replace('size(), 0', '0, 0')),
  );
  const world = await useWorld({ files: { ...CART, [PATH]: HEAD + FILLS + pours + EMPTY + OTHER }, script });
  const report = await world.leash(['run', 'deflake']);
  expect(report).toMatchObject({
    outcome: 'proposed',
    steps: [{ tries: [{ refusal: expect.stringMatching(/drops an assertion of "fills"/) }, { refusal: null }] }],
  });
  expect(world.repo.file(PATH, report.branch)).toContain((TIDY + tidy + EMPTY + OTHER).trim());
});

test('a comment, a new order and a new name are no repair, and the run counts towards parking', async () => {
  const script = fixer(
    edit(FILLS, '// Repaired.\n', EMPTY, OTHER),
    edit(EMPTY, FILLS, OTHER),
    edit(FILLS, EMPTY.replace('starts', 'is'), OTHER),
  );
  const world = await useWorld({ files: CART, script });
  const { outcome, steps, stderr } = await world.leash(['run', 'deflake', '--iterations=3']);
  expect([outcome, world.repo.pulls]).toEqual(['stopped', []]);
  expect(steps[0].tries.map(({ refusal }) => refusal)).toEqual([
    expect.stringContaining('still fails'),
    expect.stringContaining('its name and its place'),
    expect.stringContaining('its name and its place'),
  ]);
  expect(stderr).not.toContain('is as strong as it was');
  expect(world.state()?.attempts).toMatchObject([{ kind: 'flake', name: 'starts empty', runs: 1 }]);
});

test('a repair that leaves a second cause is proposed if it comes in the last iteration', async () => {
  const head = HEAD.replace('add, clear', 'add, clear, dropPear');
  const pours = "test('pours', () => {\n  add('fig');\n});\n";
  const cart = `${CART['src/cart.js']}export const dropPear = () => items[0] === 'pear' && items.shift();\n`;
  const file = (victim: string) => head + FILLS + victim + OTHER + pours;
  const world = await useWorld({
    files: { ...CART, 'src/cart.js': cart, [PATH]: file(EMPTY) },
    script: fixer(
      [write(PATH, file(`// Repaired.\n${EMPTY}`))],
      [write(PATH, file(EMPTY.replace('{\n', '{\n  dropPear();\n')))],
    ),
  });
  expect(await world.leash(['run', 'deflake', '--iterations=2'])).toMatchObject({ outcome: 'proposed' });
});

test('a repair for one time zone is refused, and one for all is proposed', async () => {
  const day = (body: string) => `export const day = (date) => ${body};\n`;
  // Only in Kiritimati is that the next day. Three hours earlier, it is the day before in Pago Pago.
  const body = "assert.equal(day(new Date('2030-01-02T12:00Z')), 2);";
  const world = await useWorld({
    files: {
      'package.json': CART['package.json'],
      'src/day.js': day('date.getDate()'),
      'test/day.test.js': testFile('names the day', body, "import { day } from '../src/day.js';\n"),
    },
    script: fixer(
      [write('src/day.js', day('new Date(date - 3 * 3600_000).getDate()'))],
      [write('src/day.js', day('date.getUTCDate()'))],
    ),
  });
  await world.cli(['quarantine', 'add', 'names the day']);
  expect(await world.leash(['run', 'deflake'], { env: { TZ: 'UTC' } })).toMatchObject({
    outcome: 'proposed',
    steps: [{ tries: [{ refusal: expect.stringContaining('must hold in any time zone') }, { refusal: null }] }],
  });
});

test('a flake that will not fail earns no model request', async () => {
  const world = await useWorld({ files: maths() });
  await world.cli(['quarantine', 'add', 'adds']);
  const report = await world.leash(['run', 'deflake', '--time=20s']);
  expect(report).toMatchObject({ outcome: 'skipped', notes: [expect.stringContaining('It did not fail in')] });
  expect(world.model.requests).toEqual([]);
});

test('a quarantined test that fails every time earns no model request', async () => {
  const world = await useWorld({ files: maths('add') });
  await world.cli(['quarantine', 'add', 'adds']);
  const report = await world.leash(['run', 'deflake']);
  expect(report).toMatchObject({
    outcome: 'failing',
    reason: expect.stringContaining('fails every time is not flaky'),
  });
  expect(world.model.requests).toEqual([]);
});

test('only a person or a schedule starts it', () => {
  const configWith = (on: string) => parseConfig({ path: 'leash.yml', text: `loops: { deflake: { on: { ${on} } } }` });
  expect(configWith('every: 7d, comment: deflake').loops).toMatchObject([{ steps: [{ uses: 'deflake' }] }]);
  for (const on of ['pull-request: true', 'ci-failure: true', 'review: true', 'webhook: true', 'watch: tail log']) {
    expect(() => configWith(on)).toThrow('runs only when it is asked for');
  }
  expect(defaultConfig().loops.map(({ name }) => name)).not.toContain('deflake');
});
