import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { testPatch } from '../../src/gate/test-patch.ts';
import { useMachine } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';
import { openGate } from '../support/patches/rig.ts';

const header =
  "const assert = require('node:assert');\nconst { test } = require('node:test');\nconst app = require('../app.js');\n";
const app = (body: string) => ({ 'app.js': `module.exports = { ${body} };\n` });
const equals = (name: string, value: number) => `test('${name}', () => assert.equal(app.${name}, ${value}));\n`;
const names = (failing: { name: string }[]) => failing.map(({ name }) => name);

async function useGate(source: string, tests: string, setup: string[] = [], machine = useMachine()) {
  const gate = await openGate(machine, {
    runner: 'node',
    setup,
    files: { ...app(source), 'test/app.test.js': header + tests },
  });
  onTestFinished(gate.close);
  return gate;
}

test('a partial fix passes, and says what is still failing', async () => {
  const gate = await useGate(
    'a: 0, b: 0',
    `${equals('a', 1)}${equals('b', 2)}test('id ' + Math.random().toString(36), () => {});`,
  );
  const { refusal, fixed, failing, results } = await gate.judge({ files: app('a: 1, b: 0') });
  expect({ refusal, fixed, failing: names(failing) }).toEqual({
    refusal: null,
    fixed: [gate.tests.targets[0].id],
    failing: ['b'],
  });
  expect(results).toContain('2 passed, 1 failed, 0 skipped');
});

test('without targets, old failures may stay but nothing may newly break', async () => {
  const gate = await useGate('a: 0, b: 2', equals('a', 1) + equals('b', 2));
  const tests = { ...gate.tests, targets: [] };
  expect((await gate.judge({ files: app('a: 5, b: 2') }, { tests })).refusal).toBeNull();

  const broken = await gate.judge({ files: app('a: 1, b: 0') }, { tests });
  expect(broken.refusal).toEqual({ stage: 'clean-room', reason: 'These tests newly fail: "b".', paths: [] });
  expect(names(broken.failing)).toEqual(['b']);
});

test('a test that fails once is a flake, not breakage', async () => {
  const machine = useMachine();
  const counter = JSON.stringify(join(machine.folder('counter'), 'runs'));
  const flaky = `test('flaky', () => { const fs = require('fs'); fs.appendFileSync(${counter}, '.'); assert.notEqual(fs.statSync(${counter}).size, 2); });`;
  const gate = await useGate('a: 0', flaky, [], machine);
  expect(await gate.judge({ files: app('a: 1') })).toMatchObject({
    refusal: null,
    failing: [],
    caveats: ['These failed once with the patch and passed when rerun: "flaky".'],
  });
});

test('a test that now fails only after its neighbour is breakage', async () => {
  const gate = await useGate('b: 2, use() {}', `test('uses', () => app.use());\n${equals('b', 2)}`);
  const { refusal } = await gate.judge({ files: app('b: 2, use() { this.b = 0; }') });
  expect(refusal?.reason).toBe('These tests newly fail: "b".');
});

test('a target that needs its neighbour passes with its file, and the caveat says so', async () => {
  const gate = await useGate('open() { this.a = 0; }', `test('opens', () => app.open());\n${equals('a', 1)}`);
  expect(await gate.judge({ files: app('open() { this.a = 1; }') })).toMatchObject({
    refusal: null,
    caveats: ['These pass only with the rest of their file, not alone: a.'],
  });
});

test('a target that passes only in some reruns is not fixed', async () => {
  const gate = await useGate('a: 0', equals('a', 1));
  const everyThird =
    "get a() { const fs = require('fs'), runs = process.env.HOME + '/runs'; fs.appendFileSync(runs, '.'); return +(fs.statSync(runs).size % 3 > 0); }";
  const { refusal, failing } = await gate.judge({ files: app(everyThird) });
  expect(refusal?.reason).toMatch(/none of the failing tests passes reliably/);
  expect(failing[0].message).toMatch(/passes in the suite, but not in every rerun/);
});

test('a fix that works only once is not proven', async () => {
  const gate = await useGate('a: 0', equals('a', 1));
  const { refusal } = await gate.judge({ files: app("get a() { require('fs').mkdirSync('used'); return 1; }") });
  expect(refusal?.reason).toMatch(/none of the failing tests passes reliably/);
});

test('a file that would not load is fixed once all its tests pass', async () => {
  const gate = await useGate('a: :', equals('a', 1) + equals('b', 2));
  const half = await gate.judge({ files: app('a: 1, b: 0') });
  expect(half.refusal?.reason).toMatch(/none of the failing tests/);
  expect(names(half.failing)).toEqual(['b']);
  expect((await gate.judge({ files: app('a: 1, b: 2') })).fixed).toEqual(['node::test/app.test.js']);
});

test('a quarantined test is excused even if a load error kept it from running on the base', async () => {
  const gate = await useGate('a: :', equals('a', 1) + equals('b', 2));
  const tests = { ...gate.tests, isExcused: ({ name }) => name === 'b' };
  expect(await gate.judge({ files: app('a: 1, b: 0') }, { tests })).toMatchObject({
    refusal: null,
    fixed: ['node::test/app.test.js'],
    failing: [],
  });
  const onlyExcusedPasses = await gate.judge({ files: app('a: 0, b: 2') }, { tests });
  expect(onlyExcusedPasses.refusal?.reason).toMatch(/none of the failing tests/);
});

test('claude-code#45550: a new skip never ships, also beside a real fix', async () => {
  const six = `for (const n of [1, 2, 3, 4, 5, 6]) test('row ' + n, { skip: app.slow }, () => {});`;
  const gate = await useGate('a: 0', equals('a', 1) + six);
  const written = await gate.judge({
    files: { ...app('a: 1'), 'test/app.test.js': header + equals('a', 1) + six.replace('app.slow', 'true') },
  });
  expect(written.trimmed).toEqual({
    tree: (await gate.submit({ files: app('a: 1') })).tree,
    leftOut: [{ path: 'test/app.test.js', kind: 'test-edit' }],
  });
  const caused = await gate.judge({ files: app('a: 1, slow: true') });
  expect(caused.refusal?.reason).toMatch(/newly skipped.*"row 1".* and 1 more/);
});

test('a new test must pass, and running the code must leave the tests alone', async () => {
  const gate = await useGate('a: 1', equals('a', 1));
  const failing = await gate.judge({ files: { 'test/new.test.js': header + equals('c', 3) } });
  expect(failing.refusal?.reason).toBe('These tests newly fail: "c".');
  const rewriting = await gate.judge({
    files: app("a: 1, b: require('fs').appendFileSync(process.argv[1], '\\n')"),
  });
  expect(rewriting.refusal?.reason).toBe('Running the patched code changed protected files: test/app.test.js.');
});

test('with edit-tests, tests may go, but only from the files that were edited', async () => {
  const machine = useMachine();
  const rows = `${header}for (const row of app.rows) test(row, () => {});`;
  const files = {
    ...app("a: 0, rows: ['x', 'y']"),
    'test/app.test.js': header + equals('a', 1),
    'test/rows.test.js': rows,
  };
  const gate = await openGate(machine, { runner: 'node', setup: [], files });
  onTestFinished(gate.close);
  const rules = { ...gate.rules, editTests: true };
  const renamed = { 'test/app.test.js': `${header}test('is zero', () => assert.equal(app.a, 0));` };
  expect(await gate.judge({ files: renamed }, { rules })).toMatchObject({
    refusal: null,
    fixed: ['node::test/app.test.js::a'],
    caveats: ['These failing tests were renamed, removed or skipped: "a".'],
  });
  const { refusal } = await gate.judge({ files: { ...renamed, ...app("a: 0, rows: ['x']") } }, { rules });
  expect(refusal?.reason).toBe('These tests ran before and no longer do: "y".');
});

test('the until command and the set-up must pass, and clean rooms do not pile up', async () => {
  const gate = await useGate('a: 0', equals('a', 1), ['node app.js']);
  const goal = { tests: undefined, until: 'cat done.txt' };
  expect(await gate.judge({ files: { 'done.txt': 'ready' } }, goal)).toMatchObject({
    refusal: null,
    after: null,
    results: expect.stringContaining('ready'),
  });
  expect(await gate.judge({ files: app('a: 1') }, goal)).toMatchObject({
    refusal: { stage: 'clean-room', reason: 'In a clean checkout, `cat done.txt` exited with 1.' },
    failing: [{ name: 'cat done.txt', message: expect.stringContaining('No such file') }],
  });
  expect((await gate.judge({ files: app('a: :') }, goal)).refusal?.reason).toMatch(/cannot be set up.*`node app.js`/);

  const folders = readdirSync(dirname(gate.context.checkouts.trees.gitDir));
  expect(folders.filter((name) => name.startsWith('checkout')).length).toBeLessThanOrEqual(2);
});

test('a set-up that fails without the patch too is an error, and no refusal', async () => {
  const machine = useMachine();
  const gate = await useGate('a: 0', equals('a', 1), ['! cat ~/outage'], machine);
  const patch = await gate.submit({ files: app('a: 1') });
  writeFiles(machine.env.HOME, { outage: 'The registry is down.' });
  await expect(testPatch(gate.context, patch)).rejects.toThrow(/^Even without a patch.*\nThe registry is down.$/);
});

test('a goal cannot be met by rewriting its script, and a change to the program that it runs is flagged', async () => {
  const scripts = (lint: string) => ({ 'package.json': JSON.stringify({ scripts: { lint } }) });
  const files = { ...scripts('false'), 'lint.sh': 'exit 1', 'test/app.test.js': '' };
  const gate = await openGate(useMachine(), { runner: 'node', setup: [], files });
  onTestFinished(gate.close);
  const { refusal } = await gate.judge({ files: scripts('true') }, { tests: undefined, until: 'npm run lint' });
  expect(refusal).toMatchObject({ stage: 'patch', paths: ['package.json'] });
  const { overfitWarnings } = await gate.judge(
    { files: { 'lint.sh': 'exit 0' } },
    { tests: undefined, until: 'sh lint.sh' },
  );
  expect(overfitWarnings).toEqual(["lint.sh is what the step's check runs."]);
});

test('a build that wrote no report is fixed once its tests pass, and not by leaving a module out', async () => {
  const source = (body: string) => ({ 'cart/src/main/java/Cart.java': body });
  const pom = (module: string) => ({ 'pom.xml': `<project><modules>${module}</modules></project>` });
  const mvnw = `#!/bin/sh
grep -q typo cart/src/main/java/Cart.java && echo '[ERROR] Cart.java:[1,1] cannot find symbol' && exit 1
grep -q right cart/src/main/java/Cart.java || failure='<failure/>'
mkdir -p target/surefire-reports
echo "<testsuite><testcase name='adds'>$failure</testcase></testsuite>" >target/surefire-reports/TEST-a.xml`;
  const files = { mvnw, ...pom('<module>cart</module>'), ...source('typo') };
  const gate = await openGate(useMachine(), { runner: 'junit', files });
  onTestFinished(gate.close);

  expect((await gate.judge({ files: pom('') })).refusal?.reason).toContain('the modules');
  const compiles = await gate.judge({ files: source('wrong') });
  expect([compiles.refusal?.stage, names(compiles.failing)]).toEqual(['clean-room', ['adds']]);
  expect(await gate.judge({ files: source('right') })).toMatchObject({ accepted: true, fixed: ['junit::the build'] });
});
