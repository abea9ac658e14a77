// The patch must be the cause and break nothing, and showing that must be cheap.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chanceIfAlike } from '../../src/triage/chance.ts';
import { useWorld } from '../support/fixtures.ts';
import { type Files, writeFiles } from '../support/machine.ts';
import { write } from '../support/model.ts';
import { BUGS, config, FIXES, maths, testFile } from '../support/projects.ts';
import { fixer, type World } from '../support/world.ts';

const FS = "import fs from 'node:fs';\n";
/** An expression for how often it has been evaluated. It counts in HOME, outside every checkout. */
const count = (name: string) =>
  `(fs.appendFileSync(process.env.HOME + '/${name}', '.'), fs.statSync(process.env.HOME + '/${name}').size)`;
const countOf = ({ env }: World, name: string) =>
  existsSync(join(env.HOME, name)) ? readFileSync(join(env.HOME, name)).length : 0;
const mulTest = (body: string) => ({
  'test/mul.test.js': testFile('multiplies', body, `${FS}import * as m from '../src/mul.js';\n`),
});
const edits = (files: Files) => Object.entries(files).map(([path, text]) => write(path, text));
const FIX = { 'src/add.js': FIXES.add };

async function run(files: Files, patch: Files, yaml = '') {
  const limits = config(`limits: { iterations: 1 }\n${yaml}`);
  const world = await useWorld({ files: { ...maths('add'), ...limits, ...files }, script: fixer(edits(patch)) });
  const report = await world.leash(['run']);
  return { world, outcome: report.outcome, refusal: report.steps[0].tries[0].refusal };
}

test('a fix with a new test, after a failed try and a search of the history, costs two suite runs and three set-ups', async () => {
  const files = {
    ...maths(),
    'test/add.test.js': testFile(
      'adds',
      `${count('target')};\nassert.equal(add(2, 3), 5);`,
      `${FS}import { add } from '../src/add.js';\n`,
    ),
    'test/other.test.js': testFile('is far from the change', count('suites'), FS),
    ...config('setup: printf . >> "$HOME/set-ups"'),
  };
  const more = testFile('adds zero', 'assert.equal(add(2, 0), 2);', "import { add } from '../src/add.js';\n");
  const wrong = { 'src/add.js': BUGS.add.replace('-', '*') };
  const world = await useWorld({ files, script: fixer(edits(wrong), edits({ ...FIX, 'test/zero.test.js': more })) });
  await world.leash(['run']);
  const culprit = world.push({ 'src/add.js': BUGS.add });
  for (const name of ['a', 'b', 'c']) world.push({ [`${name}.md`]: 'Later.\n' });
  writeFiles(world.env.HOME, { suites: null, 'set-ups': null, target: null });

  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'proposed',
    failures: [{ culprit }],
    steps: [{ iterations: 2 }],
  });
  expect({ suites: countOf(world, 'suites'), setUps: countOf(world, 'set-ups') }).toEqual({ suites: 2, setUps: 3 });
  expect(countOf(world, 'target')).toBeLessThanOrEqual(45);
});

test('a comment is not proposed because an outage ends, and no second try is paid for', async () => {
  const body = "assert.equal(fs.existsSync(process.env.HOME + '/back') ? 2 : 1, 2);";
  const world = await useWorld({ files: { ...maths(), ...mulTest(body) } });
  world.script((request) => {
    writeFiles(world.env.HOME, { back: '' });
    return fixer([write('src/mul.js', `// Fixed.\n${FIXES.mul}`)])(request);
  });
  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'failing',
    steps: [{ iterations: 1, reason: expect.stringContaining('without the patch too') }],
  });
  expect(world.state()).toMatchObject({ proposals: [], attempts: [] });
});

const WOBBLY = mulTest(`assert.equal(m.mul(2, 3), 6);\nassert.ok(${count('wobbles')} % 2 === 0);`);

test('a fix may not delete what only a flaky test covers', async () => {
  const { refusal } = await run(WOBBLY, { ...FIX, 'src/mul.js': 'export const other = 1;\n' });
  expect(refusal).toMatch(/"multiplies" failed (\d+) of \1 runs with the patch, and \d+ of \d+ without/);
});

test('a fix may not make a test fail 4 times in 10, even if the suite misses it', async () => {
  const mul = `${FS}export const mul = (a, b) => (${count('calls')} % 5 < 3 ? a * b : 0);\n`;
  const { refusal } = await run({}, { ...FIX, 'src/mul.js': mul });
  expect(refusal).toMatch(/less reliable: "multiplies" failed \d+ of \d+ runs with the patch, and 0 of/);
});

test.each([
  ['is known to be flaky', WOBBLY],
  ['passed at first, and fails 4 times in 10 with or without it', mulTest(`assert.ok(${count('calls')} % 5 < 3);`)],
  ['cannot run twice in one checkout', mulTest("fs.mkdirSync(new URL('../used', import.meta.url));")],
  [
    'fails once and leaves a lock behind',
    mulTest(
      `const lock = new URL('../lock', import.meta.url); fs.mkdirSync(lock); assert.ok(${count('calls')} !== 2); fs.rmdirSync(lock);`,
    ),
  ],
])('a fix is not blamed for a test that %s', async (_, files) => {
  expect(await run(files, { ...FIX, 'src/mul.js': `// Multiplies.\n${FIXES.mul}` })).toMatchObject({
    outcome: 'proposed',
  });
});

test('a fix may not make one file break another', async () => {
  const litter = "new URL('../litter', import.meta.url)";
  const add = `${FS}fs.writeFileSync(${litter}, '');\n${FIXES.add}`;
  const { refusal } = await run(mulTest(`assert.ok(!fs.existsSync(${litter}));`), { 'src/add.js': add });
  expect(refusal).toBe('These tests newly fail: "multiplies".');
});

// A socket in HOME stands for a fixed port. Whoever has it first keeps it.
const server = (answer: string) => ({
  'server.js':
    `import { createServer } from 'node:net';\nconst server = createServer((client) => client.end('${answer}'));\n` +
    "server.on('error', () => {}).listen(process.env.HOME + '/socket');\nprocess.on('SIGINT', () => server.close());\nsetImmediate(() => console.log('up'));\n",
});
const API = {
  'test/api.test.js': testFile(
    'answers',
    "assert.equal(String(await once(connect(process.env.HOME + '/socket'), 'data')), 'ok');",
    "import { connect } from 'node:net';\nimport { once } from 'node:events';\n",
  ).replace('() =>', 'async () =>'),
};
const START_SERVER = 'setup: (node server.js &) | head -1';

test('a fix may not break the server that `setup` starts', async () => {
  const { refusal } = await run({ ...API, ...server('ok') }, { ...FIX, ...server('wrong') }, START_SERVER);
  expect(refusal).toBe('These tests newly fail: "answers".');
});

test('a fix to that server is proposed, and the fixer sees it work', async () => {
  const { world, outcome } = await run({ ...FIX, ...API, ...server('wrong') }, server('ok'), START_SERVER);
  expect(outcome).toBe('proposed');
  expect(JSON.stringify(world.model.requests)).not.toContain('answers still fails');
});

test("the chance of a difference is that of Fisher's exact test", () => {
  expect(chanceIfAlike({ failed: 3, runs: 4 }, { failed: 1, runs: 4 })).toBeCloseTo(17 / 70);
  expect(chanceIfAlike({ failed: 6, runs: 6 }, { failed: 0, runs: 6 })).toBeCloseTo(1 / 924);
  expect(chanceIfAlike({ failed: 0, runs: 60 }, { failed: 30, runs: 60 })).toBeCloseTo(1);
});
