// The ways in which Vitest, Jest and Mocha can look green when they are not, and a hang in each of them and in node:test.
import { expect, test } from 'vitest';
import { brokenFiles, manifest, named, runUntilHang, statuses, useProject } from '../../runners/rig.ts';

const containing = (text: string) => expect.stringContaining(text);
const FAIL = `(() => { throw new Error('on purpose'); })`;
const FAIL_ONCE = `(() => { let tries = 0; return () => { if (tries++ === 0) throw new Error('first try'); }; })()`;

test('vitest: hooks, stray errors, dead workers, `.only`, retries and expected failures', async () => {
  const { tests, changes } = await useProject({
    'package.json': manifest('vitest run --globals'),
    'vitest.config.mjs': 'export default { test: { allowOnly: true } };',
    'a.test.js': `
      describe('set-up', () => { beforeAll(${FAIL}); it('waits', () => {}); });
      it('retries', { retry: 1 }, ${FAIL_ONCE});
      it.fails('is known to fail', ${FAIL});
      it('exits', () => process.exit(0));
      it('has no snapshot', () => expect(1).toMatchSnapshot());
      it.each([1, 2])('row %i', (n) => expect({ n }).toEqual({ n: 1 }));`,
    'b.test.js': `it('leaks', async () => { Promise.reject(new Error('stray')); await new Promise(setImmediate); });`,
    'c.test.js': `it('dies', () => process.kill(process.pid, 'SIGKILL'));`,
    'd.test.js': `it.only('focused', () => {}); it('left out', () => {});`,
    'sub/d.test.js': '',
  });
  const run = await tests.runAll();
  expect(statuses(run)).toMatchObject({
    'set-up waits': 'skipped',
    retries: 'retried',
    'is known to fail': 'skipped',
    exits: 'failed',
    'has no snapshot': 'failed',
    'row 1': 'passed',
    focused: 'failed',
  });
  expect(brokenFiles(run)).toEqual({
    'a.test.js': containing('on purpose'),
    'b.test.js': containing('stray'),
    'c.test.js': containing('did not finish'),
    'sub/d.test.js': containing('No test suite'),
  });
  expect(named(run, 'row 2')).toMatchObject({ line: 7, message: containing('"n": 2') });
  expect(await tests.runAlone(named(run, 'retries'))).toEqual({ result: 'fail', message: containing('own retry') });
  expect((await tests.runAlone(named(run, 'leaks'))).result).toBe('fail');
  expect(changes()).toBe('');
});

test('vitest: a test in a project has its line, without the flag that Vitest 2 refuses', async () => {
  const files = {
    'run.sh': '#!/bin/sh\ncase "$*" in *--includeTaskLocation*) exit 1;; esac\nexec vitest "$@"',
    'vitest.config.mjs': "export default { test: { projects: [{ test: { name: 'unit', globals: true } }] } };",
    'a.test.js': "\nit('adds', () => {});",
  };
  const { tests } = await useProject(files, { suites: [{ runner: 'vitest', command: './run.sh' }] });
  expect(named(await tests.runAll(), 'adds')).toMatchObject({ status: 'passed', line: 2 });
});

test('jest: hooks, `.only`, retries, open timers, its own arguments and an early exit', async () => {
  const { tests, changes } = await useProject({
    'package.json': JSON.stringify({
      scripts: { test: 'jest -i' },
      jest: { collectCoverage: true, coverageThreshold: { global: { lines: 101 } } },
    }),
    'a.test.js': `
      jest.retryTimes(1);
      it('retries', ${FAIL_ONCE});
      it.failing('is known to fail', ${FAIL});
      it('has no snapshot', () => expect(1).toMatchSnapshot());
      it('parses arguments', () => expect(process.argv.slice(2)).toEqual([]));
      it('case', () => { require('node:net').createServer().listen(0, '127.0.0.1'); });
      it('CASE', ${FAIL});`,
    'b.test.js': `afterAll(${FAIL}); it('is followed by a hook', () => {});`,
    'c.test.js': `it.only('focused', () => {});\nit('left out', () => {});`,
    // Jest runs the smallest file last.
    'd.test.js': `it('exits', () => process.exit(0));`,
  });
  const run = await tests.runAll();
  expect(statuses(run)).toMatchObject({
    retries: 'retried',
    'is known to fail': 'skipped',
    'has no snapshot': 'failed',
    'parses arguments': 'passed',
  });
  expect(brokenFiles(run)).toEqual({
    'b.test.js': containing('on purpose'),
    'c.test.js': containing('.only'),
    'd.test.js': containing('process.exit'),
  });
  expect((await tests.runAlone(named(run, 'case'))).result).toBe('pass');
  expect(changes()).toBe('');
});

test('mocha: hooks, stray errors, retries, open timers, a configured selection and an early exit', async () => {
  const { tests } = await useProject({
    'package.json': manifest('mocha'),
    '.mocharc.json': JSON.stringify({
      spec: 'spec/*.js',
      fgrep: 'slow',
      invert: true,
      bail: true,
      parallel: true,
      watch: true,
    }),
    'spec/a.js': `describe('a', function () {
      this.retries(1);
      it('retries', ${FAIL_ONCE});
      it('leaves a timer', () => { setInterval(() => {}, 1000); });
      it('is slow', ${FAIL});
    });`,
    'spec/b.js': `describe('b', () => { before(${FAIL}); it('vanishes', () => {}); });`,
    'spec/c.js': `describe('c', () => it('leaks', async () => { Promise.reject(new Error('stray')); await new Promise(setImmediate); }));`,
    'spec/d.js': `describe('d', () => { it('exits', () => process.exit(0)); it('is lost', () => {}); });`,
  });
  const run = await tests.runAll();
  expect(statuses(run)).toMatchObject({ 'a retries': 'retried', 'a leaves a timer': 'passed' });
  expect(brokenFiles(run)).toEqual({
    'spec/b.js': containing('on purpose'),
    'spec/c.js': containing('stray'),
    'spec/d.js': containing('exited with code 0'),
  });
  expect((await tests.runAlone(named(run, 'a leaves a timer'))).result).toBe('pass');
});

test('mocha: an error thrown in a callback of the running test is one failure', async () => {
  const { tests } = await useProject({
    'package.json': manifest('mocha'),
    'test/a.js': `it('calls back', (done) => { setImmediate(${FAIL}); }); it('follows', () => {});`,
  });
  const run = await tests.runAll();
  expect(run.problems).toEqual([]);
  expect(run.cases).toMatchObject([
    { name: 'calls back', status: 'failed', message: containing('on purpose') },
    { name: 'follows', status: 'passed' },
  ]);
});

test.each([
  ['`.only`', `it.only('focused', () => {}); it('left out', () => {});`, '.only'],
  [
    'an error between tests',
    `it('leaks', () => { process.nextTick(${FAIL}); }); it('is lost', () => {});`,
    'on purpose',
  ],
  ['an error after the last test', `it('leaks', () => { setTimeout(${FAIL}, 50); });`, 'on purpose'],
])('mocha: pins %s on its file', async (_, body, message) => {
  const { tests } = await useProject({ 'package.json': manifest('mocha'), 'test/a.js': body, 'test/0.js': '' });
  expect(brokenFiles(await tests.runAll())).toEqual({ 'test/a.js': containing(message) });
});

test.each([
  ['node --test', `const { it } = require('node:test');`],
  ['vitest --globals', ''],
  ['jest', ''],
  ['mocha', ''],
])('%s: pins a busy loop on its file', async (script, header) => {
  const body = `it('spins', () => { require('node:fs').writeFileSync('hanging', ''); for (;;); });`;
  const run = await runUntilHang({ 'package.json': manifest(script), 'test/a.test.js': header + body });
  expect(brokenFiles(run)).toEqual({ 'test/a.test.js': containing('`tests.timeout`') });
});

test.each(['jest', 'vitest run --globals'])('%s reverses its files by path, however it found them', async (script) => {
  const paths = ['a/a.test.js', 'b.test.js', 'c/c.test.js', 'd.test.js'];
  const files = Object.fromEntries(paths.map((path) => [path, `it('${path}', () => {});`]));
  const { tests } = await useProject({ 'package.json': manifest(script), ...files });
  const { cases } = await tests.under({ order: 'reversed' }).runAll();
  expect(cases.map(({ name }) => name)).toEqual(paths.toReversed());
});
