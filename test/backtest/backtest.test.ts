// `leash backtest`, with the maintainers' change in place of the fixer.
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { Interrupted } from '../../src/system/errors.ts';
import { useWorld } from '../support/fixtures.ts';
import { type Files, writeFiles } from '../support/machine.ts';
import { config, FIXES, FLAKE, testFile } from '../support/projects.ts';
import { FIX_ADD, FIX_MUL, START } from './history.ts';

const NO_KEY = { env: { ANTHROPIC_API_KEY: undefined } };

async function useHistory(commits: Record<string, Files>, today = '') {
  const world = await useWorld({ files: START });
  const shas = Object.entries(commits).map(([subject, files]) => world.machine.commit(world.dir, files, subject));
  // As after `leash init`, today's config is in no commit.
  writeFiles(world.dir, config(`sandbox: off\n${today}`));
  return { ...world, shas };
}

const filesIn = (dir: string) =>
  globSync('**', { cwd: dir, dot: true })
    .sort()
    .map((path) => [path, readFileSync(join(dir, path), 'base64')]);
const kindsOf = ({ setAside }) => Object.fromEntries(setAside.map(({ subject, kind }) => [subject, kind]));

test('replays squashed and merged fixes on one install, and leaves the clone as it was', async () => {
  const install =
    'printf . >> "$HOME/installs"; mkdir -p node_modules/dep; cat package.json > node_modules/dep/package.json';
  const world = await useHistory({ 'Fix add (#1)': FIX_ADD }, `setup: ${JSON.stringify(install)}`);
  const git = (...args: string[]) => world.machine.git(world.dir, ...args);
  git('switch', '--quiet', '--create', 'topic');
  for (const [path, text] of Object.entries(FIX_MUL)) {
    writeFiles(world.dir, { [path]: text });
    git('add', path);
    git('commit', '--message', `Change ${path}`);
  }
  git('switch', '--quiet', 'main');
  git('merge', '--no-ff', '--message', 'Merge pull request #2 from a/topic\n\nFix mul', 'topic');
  git('remote', 'remove', 'origin');
  const before = filesIn(world.dir);

  const report = await world.leash(['backtest'], NO_KEY);
  const proposed = { outcome: 'proposed', iterations: 1, spentUsd: 0, reason: null };
  expect(report).toMatchObject({
    outcome: 'clean',
    exitCode: 0,
    fixRate: 1,
    backtest: [
      { commit: git('rev-parse', 'HEAD'), subject: 'Fix mul (#2)', ...proposed },
      { commit: world.shas[0], subject: 'Fix add (#1)', ...proposed },
    ],
  });
  expect(report.notes[0]).toMatch(/no verifier took part/);
  expect(readFileSync(join(world.env.HOME, 'installs'), 'utf8')).toBe('.');
  expect(filesIn(world.dir)).toEqual(before);
  expect([world.model.requests, world.litter()]).toEqual([[], []]);
});

test('a fix that the gate refuses is a miss, shown with the config that would mend it', async () => {
  const workflow = { '.github/workflows/ci.yml': 'on: push\n' };
  const world = await useHistory(
    { 'Fix add': FIX_ADD, 'Fix mul': { ...FIX_MUL, ...workflow } },
    'protect: [src/add.js]',
  );
  const { stdout, exitCode } = await world.cli(['backtest']);
  expect(stdout).toMatch(/Fix mul +stopped +\d+s\n +Why: .github\/workflows\/ci.yml is protected.*\n\w/);
  expect(stdout).toMatch(
    /Fix add +stopped.*\n +Why: src\/add.js is protected.*\n +Config: Take src\/add.js out of `protect`/,
  );
  expect(stdout).toMatch(
    /would have proposed 0 of 2 past bug fixes[\s\S]*run the backtest again.*\n.*left the fix to you/,
  );
  expect([exitCode, world.state()]).toEqual([1, null]);
});

test('what is no bug fix, or cannot be set up, is counted apart', async () => {
  const comment = (text: string) => ({ 'src/notes.js': `// ${text}\n` });
  const world = await useHistory(
    {
      Docs: { 'README.md': 'Maths\n' },
      'Only a test': { 'test/more.test.js': testFile('more', ''), 'CHANGELOG.md': 'More\n' },
      Refactor: { ...comment('one'), 'test/more.test.js': testFile('even more', '') },
      Flake: { ...comment('two'), ...FLAKE },
      'Still red': { ...comment('three'), 'test/wobble.test.js': testFile('never', 'assert.fail();') },
      Tidy: { 'test/wobble.test.js': null },
      Rot: { rotten: '' },
      Rotten: FIX_ADD,
      Cure: { rotten: null },
      'Refactor again': { ...comment('four'), 'test/more.test.js': testFile('yet more', '') },
    },
    'setup: test ! -e rotten',
  );
  const report = await world.leash(['backtest']);
  expect(kindsOf(report)).toEqual({
    Docs: 'no-test-change',
    'Only a test': 'no-source-change',
    Refactor: 'not-a-fix',
    Flake: 'not-a-fix',
    'Still red': 'not-a-fix',
    Tidy: 'no-source-change',
    Rot: 'no-test-change',
    Rotten: 'cannot-set-up',
    Cure: 'no-test-change',
    'Refactor again': 'not-a-fix',
  });
  expect(report.setAside[2].reason).toContain('`test ! -e rotten` exited with code 1');
  expect(report).toMatchObject({ outcome: 'skipped', exitCode: 0, backtest: [], fixRate: null });
  expect(report.reason).toMatch(/^Found no bug fix to replay in 10 commits\./);
});

test('a bug that a run would take for an outage is a miss, and an older failure is named beside it', async () => {
  const bug = "export const add = () => { throw new Error('connect ECONNREFUSED 127.0.0.1:5432'); };\n";
  const world = await useHistory({
    Break: { 'src/add.js': bug },
    'Old failure': { 'test/old.test.js': testFile('never', 'assert.fail();') },
    Fix: FIX_ADD,
  });
  const report = await world.leash(['backtest', '--commits', '1']);
  const reason = expect.stringContaining('as environment');
  expect(report.backtest).toMatchObject([{ reason, alsoFailing: ['never'] }]);
  expect(report.fixRate).toBe(0);
});

test("on a machine with no sandbox, init's `sandbox: required` stops only a live backtest", async () => {
  const world = await useHistory({ 'Fix add': FIX_ADD });
  writeFiles(world.dir, config('sandbox: required'));
  const bin = join(world.env.HOME, 'bin');
  writeFiles(bin, { bwrap: '#!/bin/sh\nexit 1\n' });
  chmodSync(join(bin, 'bwrap'), 0o755);
  const env = { PATH: `${bin}:${world.env.PATH}` };
  const report = await world.leash(['backtest'], { env });
  expect([report.fixRate, report.notes.join()]).toEqual([1, expect.stringContaining('went without')]);
  expect(await world.leash(['backtest', '--live'], { env })).toMatchObject({
    outcome: 'error',
    reason: expect.stringContaining('bubblewrap'),
    backtest: [],
  });
});

test('a set-up that fails once does not make a bug fix of a commit', async () => {
  const world = await useHistory(
    { Refactor: { 'src/notes.js': '', 'test/more.test.js': testFile('more', '') } },
    `setup: 'test -e "$HOME/tried" || { touch "$HOME/tried"; false; }'`,
  );
  expect(await world.leash(['backtest'])).toMatchObject({ backtest: [], setAside: [{ kind: 'not-a-fix' }] });
});

test('a fix that breaks a check, or whose tests break the set-up, is not hidden', async () => {
  const world = await useHistory(
    { 'Fix add': { ...FIX_ADD, 'src/add.js': `${FIXES.add}// TODO\n` }, 'Fix mul': FIX_MUL },
    `setup: test ! -e test/mul.test.js || grep -q '[*]' src/mul.js\nchecks: [{ name: todo, run: "! grep -r TODO src" }]`,
  );
  expect((await world.leash(['backtest'])).backtest).toMatchObject([
    { outcome: 'error', reason: expect.stringContaining('set-up command'), remedy: expect.stringContaining('`setup`') },
    { outcome: 'stopped', reason: expect.stringContaining('todo') },
  ]);
});

test('a shallow clone is deepened in private, or ends the walk with a note', async () => {
  const world = await useWorld({ files: { ...START, ...config('sandbox: off') } });
  world.push(FIX_ADD, 'Fix add');
  const cwd = world.clone('--depth=1');
  world.machine.commit(cwd, { 'README.md': 'Not pushed\n' });
  const before = filesIn(cwd);
  expect((await world.leash(['backtest'], { cwd })).backtest).toMatchObject([{ outcome: 'proposed' }]);
  expect(filesIn(cwd)).toEqual(before);

  world.machine.git(cwd, 'remote', 'remove', 'origin');
  const report = await world.leash(['backtest'], { cwd });
  expect([report.outcome, report.notes]).toEqual(['skipped', [expect.stringContaining('git fetch --unshallow')]]);
});

test('Ctrl-C keeps the results so far', async () => {
  const world = await useHistory({ 'Fix add': FIX_ADD, 'Fix mul': FIX_MUL });
  const ctrlC = new AbortController();
  const onLog = (log: string) =>
    /Fix add[\s\S]*Running the tests/.test(log) && ctrlC.abort(new Interrupted('cancelled', 'Ctrl-C.'));
  const report = await world.leash(['backtest'], { signal: ctrlC.signal, onLog });
  expect(report).toMatchObject({ outcome: 'stopped', backtest: [{ subject: 'Fix mul' }], setAside: [] });
  expect(world.litter()).toEqual([]);
});

test('bad flags, and --live without a key, are errors that name the cause', async () => {
  const world = await useWorld({ files: START });
  const reasonFor = async (...flags: string[]) => {
    const { outcome, reason } = await world.leash(['backtest', ...flags], NO_KEY);
    return outcome === 'error' && reason;
  };
  for (const bad of ['0', '-1', '1.5', 'many']) expect(await reasonFor('--commits', bad)).toContain('--commits');
  expect(await reasonFor('--usd', '1')).toContain('--usd needs --live');
  expect(await reasonFor('--live')).toContain('ANTHROPIC_API_KEY');
});

test('says so if the suite leaves out the tests of a commit', async () => {
  const world = await useHistory({ 'Fix add': FIX_ADD }, 'tests: { command: node --test test/starts.test.js }');
  const { setAside } = await world.leash(['backtest']);
  expect(setAside).toMatchObject([{ reason: expect.stringContaining('reported no test in test/add.test.js') }]);
});

test('a commit that makes its tests load is a bug fix only if they pass', async () => {
  const adding = (name: string, body: string) => ({
    [`src/${name}.js`]: 'export const one = 1;\n',
    [`test/${name}.test.js`]: `import { one } from '../src/${name}.js';\n${testFile(name, body)}`,
  });
  const world = await useHistory({
    Green: adding('green', 'assert.equal(one, 1);'),
    Red: adding('red', 'assert.equal(one, 2);'),
  });
  expect(await world.leash(['backtest'])).toMatchObject({
    backtest: [{ subject: 'Green', outcome: 'proposed' }],
    setAside: [{ subject: 'Red', reason: expect.stringContaining('but fail there: red') }],
  });
});

test('a config that fails on the last commit too is an error', async () => {
  const world = await useHistory({ 'Fix add': FIX_ADD }, 'setup: exit 3');
  expect(await world.leash(['backtest'])).toMatchObject({
    exitCode: 2,
    reason: expect.stringMatching(/even the last commit.*leash init.*exited with code 3/),
    setAside: [{ kind: 'cannot-set-up' }],
  });
});

test('a fix whose test came first is replayed, without the steps that need a model', async () => {
  const { 'src/add.js': fix, ...added } = FIX_ADD;
  const world = await useHistory(
    { 'Test add': added, 'Fix add': { 'src/add.js': fix } },
    'loops: { fix-tests: { steps: [{ id: log, prompt: Log it., until: test -s NEWS }, { uses: fix-tests, needs: log }] } }',
  );
  expect(await world.leash(['backtest'])).toMatchObject({
    backtest: [{ subject: 'Fix add', outcome: 'proposed' }],
    notes: expect.arrayContaining([expect.stringContaining('Only the step `fix-tests`')]),
  });
});

test("a commit is named if it changes only code that Leash takes for the tests'", async () => {
  const world = await useHistory({ Plain: { 'test/b.js': '' }, Doubtful: { 'src/test-utils.js': '' } });
  const { stdout } = await world.cli(['backtest']);
  expect(stdout).toMatch(
    /2 commits changed only tests\.\n.*Leash takes src\/test-utils\.js for part of the tests.*\s*$/,
  );
});
