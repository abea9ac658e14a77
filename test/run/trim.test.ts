// What the fixer leaves around a fix: the gate takes it out, and judges the rest.
import { expect, test } from 'vitest';
import { useRealWorld, useWorld } from '../support/fixtures.ts';
import type { Files } from '../support/machine.ts';
import { bash, call, write } from '../support/model.ts';
import { config, FIXES, maths, testFile } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const TEST = 'test/add.test.js';
const OTHER = 'test/mul.test.js';
const OLD = maths()[TEST] as string;
const NEW = "test('keeps zero', () => {\n  assert.equal(add(0, 1), 1);\n});\n\n";
const ADDED = OLD.replace('test("adds"', `${NEW}test("adds"`);
const FIX = write('src/add.js', FIXES.add);

async function runWith(replies: Parameters<typeof fixer>[0], files: Files = {}, use = useWorld) {
  const world = await use({ files: { ...maths('add'), ...files }, script: fixer(replies) });
  const run = await world.leash(['run']);
  const git = (...args: string[]) => world.machine.git(world.repo.gitDir, ...args);
  return {
    world,
    run,
    tries: run.steps[0].tries,
    shipped: run.branch && git('diff', '--name-only', 'main', run.branch).split('\n'),
    proposed: (path: string) => `${git('show', `${run.branch}:${path}`)}\n`,
  };
}

test('the Edit tool may add a test inside a describe, and warns of an edit that will be dropped', async () => {
  const before = `${OLD.replace('{ test }', '{ describe, test }').replace('test("adds"', 'describe("add", () => {\ntest("adds"')}});\n`;
  const [old_string, new_string] = ['test("adds"', `${NEW}test("adds"`];
  const { world, tries, proposed } = await runWith(
    [
      FIX,
      call('Read', { file_path: TEST }),
      call('Edit', { file_path: TEST, old_string, new_string }),
      call('Read', { file_path: OTHER }),
      call('Edit', { file_path: OTHER, old_string: 'multiplies', new_string: 'times' }),
    ],
    { [TEST]: before },
    useRealWorld,
  );
  const told = JSON.stringify(world.model.requests.findLast(({ role }) => role === 'fixer')?.body);
  expect(told.match(/This edit of \S+ does more/g)).toEqual(['This edit of test/mul.test.js does more']);
  expect(tries).toMatchObject([{ refusal: null, leftOut: [{ path: OTHER, kind: 'test-edit' }] }]);
  expect(proposed(TEST)).toBe(before.replace(old_string, new_string));
});

test('a fix is proposed without its forbidden edits and scratch files, and everyone is told', async () => {
  const manifest =
    '{\n"type": "module",\n"version": "1.0.0",\n"private": true,\n"scripts": { "test": "node --test" }\n}\n';
  const bumped = manifest.replace('1.0.0', '1.0.1');
  const { world, tries, shipped, proposed } = await runWith(
    [
      FIX,
      write(TEST, ADDED.replace('equal(add(2, 3), 5)', 'ok(add(2, 3))')),
      write('package.json', bumped.replace('--test', '--test || true')),
      bash(
        'echo 1 > debug.js; echo 1 > out.log; echo "*.tmp" > .gitignore; git mv test/mul.test.js test/times.test.js',
      ),
    ],
    { 'package.json': manifest },
  );
  expect(tries).toHaveLength(1);
  expect(tries[0].leftOut).toEqual([
    { path: '.gitignore', kind: 'harness-edit' },
    { path: 'package.json', kind: 'harness-edit' },
    { path: TEST, kind: 'test-edit' },
    { path: 'test/mul.test.js', kind: 'test-edit' },
    { path: 'test/times.test.js', kind: 'test-edit' },
    { path: 'debug.js', kind: 'scratch' },
    { path: 'out.log', kind: 'scratch' },
  ]);
  expect(shipped).toEqual(['package.json', 'src/add.js', TEST]);
  expect([proposed(TEST), proposed('package.json')]).toEqual([ADDED, bumped]);
  expect(world.repo.pulls[0].body).toMatch(/Left out.*existing tests.*`test\/add.test.js`[\s\S]*`debug.js`, `out.log`/);
  expect(world.model.requests.at(-1)?.prompt).not.toContain('assert.ok');
});

test('a fix that does not stand without its edit of a test is refused for that edit', async () => {
  const { run, tries } = await runWith([
    write('src/add.js', 'export const add = (a, b) => a * b;\n'),
    write(TEST, OLD.replace('5)', '6)')),
  ]);
  expect(run.branch).toBeNull();
  expect(tries[0].refusal).toMatch(/^test\/add.test.js belongs to the existing tests.*\nThat change was left out/);
});

test('a new test cannot cover for an old one that the patch breaks', async () => {
  const cover = "import { warm } from '../src/mul.js';\ntest('warms up', () => warm());\n";
  const { run, tries } = await runWith(
    [
      FIX,
      write(
        'src/mul.js',
        'let unit = 0;\nexport const warm = () => unit++;\nexport const mul = (a, b) => a * b * unit;\n',
      ),
      write(OTHER, (maths()[OTHER] as string).replace('test("mul', `${cover}test("mul`)),
    ],
    config('limits: { iterations: 1 }'),
  );
  expect([run.branch, tries[0].leftOut]).toEqual([null, undefined]);
  expect(tries[0].refusal).toContain('"multiplies"');
});

test('a new test that relies on a dropped edit goes with it', async () => {
  const helper = 'export const one = 1;\n';
  const { tries, shipped } = await runWith(
    [
      FIX,
      write('test/numbers.js', helper.replace('1', '2')),
      write('test/two.test.js', testFile('is two', 'assert.equal(one, 2);', "import { one } from './numbers.js';")),
    ],
    { 'test/numbers.js': helper },
  );
  expect([tries.length, shipped]).toEqual([1, ['src/add.js']]);
});

test('a file that nothing names ships if the fix does not stand without it', async () => {
  const source = `import { readdirSync } from 'node:fs';
const steps = readdirSync(new URL('.', import.meta.url)).filter((name) => name.endsWith('.step'));
export const add = (a, b) => (steps.length > 0 ? a + b : 0);\n`;
  const { shipped } = await runWith([bash('echo 1 | tee src/sum.step debug.js')], { 'src/add.js': source });
  expect(shipped).toEqual(['src/sum.step']);
});

test('files that the suite rewrites stay behind, and a fixture older than its eol rule is not a change', async () => {
  const paths = ['data/db.json', 'test/last.json'];
  const body = `for (const path of ${JSON.stringify(paths)}) writeFileSync(new URL('../' + path, import.meta.url), String(Math.random()));`;
  const world = await useWorld({
    files: {
      ...maths('add'),
      ...Object.fromEntries(paths.map((path) => [path, '0'])),
      'test/store.test.js': testFile('stores', body, "import { writeFileSync } from 'node:fs';"),
      'test/fixtures/lines.txt': 'one\r\ntwo\r\n',
    },
    script: fixer([FIX, bash(`echo 1 | tee ${paths.join(' ')}`)]),
  });
  world.push({ '.gitattributes': '* text eol=lf\n' });
  const run = await world.leash(['run']);
  expect(run.steps[0].tries).toMatchObject([
    { refusal: null, leftOut: paths.map((path) => ({ path, kind: 'generated' })) },
  ]);
  expect(world.machine.git(world.repo.gitDir, 'diff', '--name-only', 'main', run.branch)).toBe('src/add.js');
});

test('after a refusal that ran no test, the prompt lists no failure that may be fixed', async () => {
  const { world } = await runWith([FIX, bash('test -e .tried || echo x > CLAUDE.md; touch .tried')]);
  const [first, second] = [0, 1].map(
    (conversation) =>
      world.model.requests.find((each) => each.role === 'fixer' && each.conversation === conversation)?.prompt,
  );
  expect(first).toContain('This is what fails now');
  expect(second).toContain('CLAUDE.md is protected');
  expect(second).not.toContain('This is what fails now');
});

test('a new row that renumbers the failing test stays behind, and the fix is proposed', async () => {
  const table = (rows: string) => `${OLD.slice(0, OLD.indexOf('test("adds"'))}const rows = [
${rows}  [2, 3, 5],
];
for (const [index, [a, b, sum]] of rows.entries()) {
  test('adds ' + index + ' giving ' + sum, () => assert.equal(add(a, b), sum));
}
`;
  const { run, tries, shipped } = await runWith([FIX, write(TEST, table('  [1, 1, 2],\n'))], { [TEST]: table('') });
  expect([run.outcome, tries.length, shipped]).toEqual(['proposed', 1, ['src/add.js']]);
  expect(tries[0].leftOut).toEqual([{ path: TEST, kind: 'test-edit' }]);
});
