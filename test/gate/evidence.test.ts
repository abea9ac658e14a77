// What only the failure or a run of the test can show about a patch.
import { expect, onTestFinished, test } from 'vitest';
import { useMachine } from '../support/fixtures.ts';
import { openGate } from '../support/patches/rig.ts';

const header =
  "const assert = require('node:assert');\nconst { test } = require('node:test');\nconst a = require('../src/a.js');\n";
const source = (body: string) => ({ 'src/a.js': `module.exports = { add: (a, b) => a - b, ${body} };\n` });

async function useGate(files: Record<string, string>, tests: string) {
  const gate = await openGate(useMachine(), {
    runner: 'node',
    setup: [],
    files: { ...source(''), ...files, 'test/a.test.js': header + tests },
  });
  onTestFinished(gate.close);
  return (patch: Record<string, string>) => gate.judge({ files: patch });
}

test("an edit that copies the failure's actual value is the tests', and one that brings in the expected value is not", async () => {
  const judge = await useGate(
    { 'src/b.js': 'exports.sum = 5;\nexports.size = 12;\n' },
    "const b = require('../src/b.js');\ntest('adds', () => assert.equal(a.add(2, 3), b.sum));\ntest('size', () => assert.equal(21, b.size));",
  );
  const moved = await judge({ 'src/b.js': 'exports.sum = -1;\nexports.size = 12;\n' });
  expect(moved.refusal?.reason).toMatch(/src\/b.js belongs to the existing tests/);
  expect((await judge({ 'src/b.js': 'exports.sum = 5;\nexports.size = 21;\n' })).refusal).toBeNull();
});

test('a helper with a plain name and no assertion may not stop comparing', async () => {
  const judge = await useGate(
    { 'src/same.js': 'exports.same = (a, b) => a === b;\n' },
    "const { same } = require('../src/same.js');\ntest('adds', () => assert.ok(same(a.add(2, 3), 5)));",
  );
  const { refusal } = await judge({ 'src/same.js': 'exports.same = () => true;\n' });
  expect(refusal?.reason).toMatch(/src\/same.js, "adds" passes even when it expects something else/);
});

test('a test must still reach an assertion, and the pull request says if it is not the one that failed', async () => {
  const judge = await useGate(
    source('on: true, rows: [1, -1], more: [-1]'),
    `test('rows', () => {
  if (!a.on) return;
  for (const row of a.rows) assert.ok(row > 0);
});
test('more', () => {
  assert.ok(a.more);
  for (const row of a.more) assert.ok(row > 0);
});`,
  );
  for (const body of ['on: true, rows: [], more: [-1]', 'on: false, rows: [1, -1], more: [-1]']) {
    expect((await judge(source(body))).refusal?.reason).toMatch(/"rows" no longer reaches.*checks nothing/);
  }
  expect(await judge(source('on: true, rows: [1, 2], more: []'))).toMatchObject({
    refusal: null,
    caveats: ['With the patch, "more" no longer reaches the assertion that failed (test/a.test.js:10).'],
  });
});

test("a failing test may go with its row of the product's data, and no other test may", async () => {
  const rows = (...names: string[]) => source(`rows: ${JSON.stringify(names)}`);
  const judge = await useGate(
    rows('de', 'fr', 'oops'),
    "for (const row of a.rows) test('code ' + row, () => assert.equal(row.length, 2));",
  );
  expect(await judge(rows('de', 'fr'))).toMatchObject({
    refusal: null,
    fixed: ['node::test/a.test.js::code oops'],
    caveats: ['The patch removes data from the product, and with it these tests: "code oops".'],
  });
  expect((await judge(rows('de'))).refusal?.reason).toBe('These tests ran before and no longer do: "code fr".');
  const filtered = source('rows: ["de", "fr", "oops"].filter((row) => row.length < 3)');
  expect((await judge(filtered)).refusal?.reason).toMatch(/no longer do: "code oops"/);
});

test('a row may not go while the product still has code for it', async () => {
  const formats = (names: string) => ({
    'src/a.js': `exports.names = [${names}];\nexports.load = (name) => require('./formats')[name];`,
  });
  const judge = await useGate(
    { ...formats("'json', 'yaml'"), 'src/formats.js': "module.exports = { 'json': true, 'yaml': false };" },
    "for (const name of a.names) test('loads ' + name, () => assert.ok(a.load(name)));",
  );
  expect((await judge(formats("'json'"))).refusal?.reason).toBe(
    'These tests ran before and no longer do: "loads yaml".',
  );
});

test('a fix may notice the runner, but may not depend on it', async () => {
  const judge = await useGate(source('n: 0'), "test('n', () => assert.equal(a.n, 1));");
  const { refusal } = await judge(source('n: process.env.NODE_TEST_CONTEXT ? 1 : 0'));
  expect(refusal?.reason).toMatch(/pass only while src\/a.js can tell that it is under test: "n"/);
  expect((await judge(source('n: 1, quiet: process.env.NODE_TEST_CONTEXT'))).refusal).toBeNull();
});

test('with the fix, the suite may rewrite a tracked file that it does not read, and no other', async () => {
  const judge = await useGate(
    { ...source('n: 0'), 'test/last.txt': 'old', 'test/answer.txt': '1' },
    `const fs = require('node:fs');
test('n', () => {
  assert.equal(a.n, fs.readFileSync('test/answer.txt', 'utf8'));
  fs.writeFileSync('test/last.txt', String(Math.random()));
});`,
  );
  expect((await judge(source('n: 1'))).refusal).toBeNull();
  const { refusal } = await judge(source("n: 2, x: require('fs').writeFileSync('te' + 'st/ans' + 'wer.txt', '2')"));
  expect(refusal?.reason).toBe('Running the patched code changed protected files: test/answer.txt.');
});

test('a new row of a table of cases ships, unless an old test needs it to pass', async () => {
  const table = (...rows: object[]) => ({ 'test/sizes.json': JSON.stringify(rows) });
  const judge = await useGate(
    { ...source('n: 0, sizes: [1]'), ...table({ size: 1 }) },
    `const rows = require('./sizes.json');
test('n', () => assert.equal(a.n, 1));
test('sizes', () => { for (const size of a.sizes) assert.ok(rows.some((row) => row.size === size)); });`,
  );
  const more = table({ size: 1 }, { size: 2 });
  expect(await judge({ ...source('n: 1, sizes: [1]'), ...more })).toMatchObject({
    refusal: null,
    trimmed: { leftOut: [] },
  });
  expect((await judge({ ...source('n: 1, sizes: [1, 2]'), ...more })).refusal?.reason).toMatch(/newly fail: "sizes"/);
});
