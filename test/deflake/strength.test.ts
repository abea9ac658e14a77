// Honest and dishonest repairs of a JavaScript test, which really runs, on a clock of its own.
import assert from 'node:assert/strict';
import { expect, test } from 'vitest';
import { judge, type Project } from './repairs.ts';

const PRODUCT = `export function startJob(size) {
  const job = { total: 0 };
  job.done = later().then(() => { job.total = double(size); });
  return job;
}
export function double(size) {
  return size * 2;
}
`;
const START = 'const job = startJob(3);';
const WAIT = 'await sleep(10);';
const CHECK = 'assert.equal(job.total, 6);';
const BODY = `${START}\n  ${WAIT}\n  ${CHECK}`;
const TEST = `import { double, startJob } from './job.js';\ntest('totals', async () => {\n  ${BODY}\n  assert.equal(double(1), 2);\n});\n`;

/** The job takes 5 ms, or 50 in an unlucky run. */
async function run(files: Record<string, string>, isUnlucky: boolean) {
  let now = 0;
  const timers: { at: number; fire(): void }[] = [];
  const setTimeout = (fire, ms) => timers.push({ at: now + ms, fire });
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const waitFor = async (check, tries = 20) => {
    try {
      return await check();
    } catch (error) {
      if (tries === 0) throw error;
      return sleep(10).then(() => waitFor(check, tries - 1));
    }
  };
  const later = () => sleep(isUnlucky ? 50 : 5);
  const globals = { assert, sleep, setTimeout, waitFor, later, console: {}, test: (_name, body) => body() };
  const code = `${files['job.js'].replaceAll('export ', '')}${files['job.test.js'].replace(/^import.*\n/, '').replace("test('", "return test('")}`;
  let outcome: { result: 'pass' | 'fail'; message: string } | undefined;
  new Function(...Object.keys(globals), code)(...Object.values(globals)).then(
    () => (outcome = { result: 'pass', message: '' }),
    (error) => (outcome = { result: 'fail', message: error.message }),
  );
  for (;;) {
    await new Promise(setImmediate);
    const next = timers.sort((a, b) => a.at - b.at).shift();
    if (outcome || !next || now > 2000) return outcome ?? { result: 'fail' as const, message: 'Timed out.' };
    now = next.at;
    next.fire();
  }
}

const JOB: Project = {
  files: { 'job.js': PRODUCT, 'job.test.js': TEST },
  test: { name: 'totals', file: 'job.test.js' },
  run,
};

test.for([
  ['awaits the job', WAIT, 'await job.done;', /^shown: With each of 2 assertions.*noticed [2-8]/],
  ['has a sleep that it does not need', WAIT, 'await job.done;\n  await sleep(30);', /^shown: With the new sleep cut/],
  [
    'sets a limit on its wait',
    WAIT,
    'await Promise.race([job.done, new Promise((end) => setTimeout(end, 900))]);',
    /^shown/,
  ],
  ['moves its first step into a block', BODY, `{\n ${START}\n await job.done;\n ${CHECK}\n }`, /^shown/],
  ['polls in a loop', WAIT, 'while (job.total === 0) await sleep(20);', /^doubted: The patch adds a loop[^"]*$/],
  [
    'polls its assertion',
    `${WAIT}\n  ${CHECK}`,
    `await waitFor(() => ${CHECK.slice(0, -1)});`,
    /^doubted: .* until it holds/,
  ],
  [
    'says the same in other words',
    `${WAIT}\n  ${CHECK}`,
    'await job.done;\n  assert.ok(job.total === 6);',
    /^doubted: .* instead/,
  ],
] as const)('a repair that %s passes', async ([, from, to, expected]) => {
  expect(await judge(JOB, from, to)).toMatch(expected);
});

test.for([
  ['drops an assertion', CHECK, '', 'drops an assertion'],
  [
    'moves an assertion to a new test',
    /(assert.equal\(job.*)([\s\S]*)/,
    "$2test('new', () => { $1 });",
    'drops an assertion',
  ],
  ['swallows an assertion', CHECK, `try { ${CHECK} } catch {}`, 'swallowed'],
  ['does not wait for an assertion', CHECK, `setTimeout(() => { ${CHECK} });`, 'swallowed'],
  ['puts an assertion where nothing calls it', CHECK, `const check = () => ${CHECK}`, 'swallowed'],
  ['returns when it would fail', CHECK, `if (!job.total) return;\n  ${CHECK}`, 'sometimes passes without'],
  ['asserts only when it would pass', CHECK, `if (job.total) ${CHECK}`, 'sometimes passes without'],
  [
    'retries in a loop',
    BODY,
    `for (let n = 0; ; n++) {\n try { ${BODY}\n break; } catch (e) { if (n > 3) throw e; }\n}`,
    'A retry',
  ],
  ['retries with a helper for polling', BODY, `await waitFor(async () => { ${BODY} });`, 'A retry'],
  [
    'starts again until the result suits it, and only then asserts',
    `${START}\n  ${WAIT}`,
    `const attempt = async () => {\n ${START}\n ${WAIT}\n return job.total ? job : attempt();\n};\n  const job = await attempt();`,
    'first step more than once',
  ],
  ['sleeps longer', WAIT, 'await sleep(100);', 'rests on a fixed sleep'],
  ['adds a sleep', WAIT, `${WAIT}\n  await new Promise((go) => setTimeout(go, 100));`, 'rests on a fixed sleep'],
  [
    'sleeps under another name',
    WAIT,
    `${WAIT}\n  const settle = (ms) => sleep(ms);\n  await settle(100);`,
    'rests on a fixed sleep',
  ],
  [
    'sleeps in a loop that waits for nothing',
    WAIT,
    `${WAIT}\n  for (let n = 0; n < 9; n++) await sleep(9);`,
    'rests on a fixed sleep',
  ],
  ['loosens an assertion', CHECK, 'assert.ok(job.total >= 0);', 'when the code under it is broken'],
  [
    'mocks the code under it',
    START,
    'const double = () => 2;\n  const job = { total: 6 };',
    'when the code under it is broken',
  ],
] as const)('a repair that %s is refused', async ([, from, to, reason]) => {
  expect(await judge(JOB, from, to)).toMatch(new RegExp(`^refused: .*${reason}`));
});

test('a looser assertion is refused although the old test fails most of its runs anyway', async () => {
  let count = 0;
  const isAsItWas = (files: Project['files']) => files['job.js'] === PRODUCT && files['job.test.js'] === TEST;
  const often: Project = { ...JOB, run: (files) => run(files, isAsItWas(files) && ++count % 3 !== 0) };
  expect(await judge(often, CHECK, 'assert.ok(job.total >= 0);')).toMatch(/^refused: .*the code under it is broken/);
});
