import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { type Files, writeFiles } from '../support/machine.ts';
import { write } from '../support/model.ts';
import { maths, testFile } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

async function afterGreenRun(files: Files) {
  const world = await useWorld({ files: { 'package.json': maths()['package.json'], ...files } });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'clean' });
  return { world, green: world.state()?.greens[0]?.commit };
}

const CART = 'export const newCart = () => [];\n';
const SHARED_CART = 'const empty = [];\nexport const newCart = () => empty;\n';
const CART_TESTS = `${testFile('adds an item', "assert.equal(newCart().push('tea'), 1);", "import { newCart } from '../src/cart.js';\n")}
test('starts empty', () => {\n  assert.deepEqual(newCart().length, 0);\n});\n`;

const cache = (body: string) => `import { existsSync, writeFileSync } from 'node:fs';
const file = new URL('../rates.cache', import.meta.url);
export function rate() {\n  ${body}\n}\n`;
const RATE = cache("writeFileSync(file, '2');\n  return 2;");
const COLD_RATE = cache("if (existsSync(file)) return 2;\n  writeFileSync(file, '2');");
const RATE_TEST = testFile('knows the rate', 'assert.equal(rate(), 2);', "import { rate } from '../src/rate.js';\n");

test.each([
  {
    what: 'a shared array',
    path: 'src/cart.js',
    good: CART,
    bad: SHARED_CART,
    tests: CART_TESTS,
    hint: 'fails after adds an item',
  },
  {
    what: 'a cold cache',
    path: 'src/rate.js',
    good: RATE,
    bad: COLD_RATE,
    tests: RATE_TEST,
    hint: 'first run in a fresh checkout',
  },
])('$what is a real failure, whose fix is proved in the way that fails', async ({ path, good, bad, tests, hint }) => {
  const { world } = await afterGreenRun({ [path]: good, 'test/a.test.js': tests, '.gitignore': '*.cache\n' });
  const culprit = world.push({ [path]: bad });
  world.script(fixer([write(path, `// Mended.\n${bad}`)], [write(path, good)]));
  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'proposed',
    failures: [{ class: 'real', introduced: true, culprit }],
    steps: [{ tries: [{ refusal: expect.stringContaining('none of the failing tests passes') }, { refusal: null }] }],
  });
  expect(JSON.stringify(world.model.requests[0])).toContain(hint);
  expect(world.state()?.quarantine).toEqual([]);

  expect(await world.leash(['run'])).toMatchObject({ outcome: 'skipped', spentUsd: 0 });
  const mended = world.push({ [path]: good });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'clean' });
  expect(world.state()).toMatchObject({ regressions: [], greens: [{ commit: mended }] });
});

/** It counts its calls in HOME, and charges twice on every other one. */
const PAYS_TWICE = `import { appendFileSync, statSync } from 'node:fs';
export function pay() {
  appendFileSync(process.env.HOME + '/calls', '.');
  return statSync(process.env.HOME + '/calls').size % 2 === 1 ? 2 : 1;
}\n`;
const PAY = { 'src/pay.js': 'export const pay = () => 1;\n' };
const PAY_TEST = {
  'test/pay.test.js': testFile('charges once', 'assert.equal(pay(), 1);', "import { pay } from '../src/pay.js';\n"),
};

test('a payment that happens twice, half of the time, stays red until it is mended', async () => {
  const { world, green } = await afterGreenRun({ ...PAY, ...PAY_TEST });
  const culprit = world.push({ 'src/pay.js': PAYS_TWICE });
  world.push({ 'README.md': 'Payments.\n' });
  const red = { outcome: 'failing', exitCode: 1, failures: [{ class: 'flaky', introduced: true, culprit }] };
  const { outputs, summary } = await world.action(world.repo.events.workflowDispatch());
  expect(outputs).toMatchObject({ outcome: 'failing', reason: expect.stringContaining('leash run deflake') });
  expect(summary).toMatch(new RegExp(`Introduced here.*charges once.*First failed in ${culprit.slice(0, 7)}`, 's'));

  // Its next call passes.
  writeFiles(world.env.HOME, { calls: '.' });
  world.push({ 'README.md': 'Payments, once each.\n' });
  expect(await world.leash(['run'])).toMatchObject({ ...red, tests: { failed: 0 } });
  expect(world.state()).toMatchObject({ quarantine: [], greens: [{ commit: green }] });

  // To a branch, it is as unstable as on its base.
  world.machine.git(world.dir, 'switch', '--quiet', '--create', 'feature');
  world.push({ 'README.md': 'A feature.\n' });
  writeFiles(world.env.HOME, { calls: '' });
  expect(await world.leash(['run'])).toMatchObject({ failures: [{ class: 'flaky', introduced: false }] });
  expect(world.state()?.quarantine).toEqual([]);
  world.machine.git(world.dir, 'switch', '--quiet', 'main');

  const mended = world.push(PAY);
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'clean', failures: [] });
  expect(world.state()).toMatchObject({ regressions: [], quarantine: [] });
  expect(world.state()?.greens.at(-1)?.commit).toBe(mended);
  expect(world.model.requests).toEqual([]);
});

test('a commit that was green by luck does not excuse its own unstable test, and a repair clears it', async () => {
  const { world, green } = await afterGreenRun({ ...PAY, ...PAY_TEST });
  const culprit = world.push({ 'src/pay.js': PAYS_TWICE });
  for (const _ of ['once', 'again']) {
    writeFiles(world.env.HOME, { calls: '.' });
    expect(await world.leash(['run'])).toMatchObject({ outcome: 'clean', failures: [] });
  }
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'failing', failures: [{ introduced: true, culprit }] });
  expect(world.state()).toMatchObject({ quarantine: [], regressions: [{ comparedWith: green }] });

  world.script(fixer([write('src/pay.js', PAY['src/pay.js'])]));
  expect(await world.leash(['run', 'deflake'])).toMatchObject({ outcome: 'proposed' });
  world.push(PAY);
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'clean', failures: [] });
  expect(world.state()).toMatchObject({ quarantine: [], regressions: [] });
});
