// A red check has the controls and the life of a failing test.
import { expect, test } from 'vitest';
import { openPull } from '../action/rig.ts';
import { CHECKED, checks, FORMAT, LINT, LINTY, UNTIDY } from '../support/checked.ts';
import { useWorld } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';
import { apiError, blocked, done, write } from '../support/model.ts';
import { BUGS, config, FIXES } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const BRANCH = 'leash/fix-tests/main';
const NO_KEY = { env: { ANTHROPIC_API_KEY: undefined } };
const NO_SUITE = { 'package.json': null, 'test/add.test.js': null, 'test/mul.test.js': null };

test('red lint is traced to its commit, and fixed once, in the same pull request as a test', async () => {
  const script = fixer([write('src/add.js', FIXES.add), done('Half.'), write('src/mul.js', FIXES.mul)]);
  const world = await useWorld({ files: CHECKED, script });
  const green = world.repo.sha();
  expect(await world.leash(['run'])).toMatchObject({ reason: 'The suite and the checks are green.' });
  const culprit = world.push(LINTY);
  world.push({ 'src/add.js': BUGS.add });

  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'proposed',
    tests: { passed: 1, failed: 1 },
    checks: [
      { name: 'lint', status: 'failed' },
      { name: 'format', status: 'passed' },
    ],
    failures: [{ name: 'adds' }, { kind: 'check', name: 'lint', class: 'real', file: 'src/mul.js', line: 2, culprit }],
    // The stop hook sent the fixer back to the check.
    steps: [{ iterations: 1 }],
    remaining: [],
  });
  expect(world.model.requests[0].prompt).toContain('src/mul.js:2:1: Unexpected var');
  expect(world.repo.pulls).toMatchObject([{ title: 'Fix 1 failing test and 1 failing check' }]);
  expect(world.state()).toMatchObject({ greens: [{ commit: green }], quarantine: [] });

  world.push({ 'src/add.js': FIXES.add, 'src/other.js': '' });
  world.repo.close(1);
  expect(await world.leash(['run'])).toMatchObject({ spentUsd: 0, reason: expect.stringContaining('closed the fix') });
  expect(world.state()?.greens).toMatchObject([{ commit: green }]);
});

test('a formatter needs no key and no money, may tidy a test, and its proposal is retested', async () => {
  const world = await useWorld({ files: CHECKED });
  world.push(UNTIDY);
  expect(await world.leash(['run', 'triage'])).toMatchObject({ outcome: 'failing' });
  world.editState((state) => state.ledger.push({ loop: 'fix-tests', at: new Date().toISOString(), usd: 10_000 }));

  const report = await world.leash(['run'], NO_KEY);
  expect(report, report.notes.join()).toMatchObject({ outcome: 'proposed', steps: [{ iterations: 0 }], notes: [] });
  expect(world.repo.file('test/add.test.js', BRANCH)).toBe(CHECKED['test/add.test.js']);
  expect(world.repo.pull(1)).toMatchObject({
    title: 'Fix the failing check "format"',
    body: expect.stringMatching(/command changed existing tests.*test\/add.test.js/),
  });
  expect(world.repo.pull(1).body).not.toContain('verifier');

  world.push({ 'README.md': 'One.\n' });
  expect(await world.leash(['run'], NO_KEY)).toMatchObject({ outcome: 'skipped', branch: BRANCH });
  world.push({ ...CHECKED });
  expect(await world.leash(['run'], NO_KEY)).toMatchObject({ outcome: 'clean' });
  expect([world.repo.pulls.map(({ state }) => state), world.model.requests]).toEqual([['closed'], []]);
});

test('without a key, what the formatter mends is proposed, and a later run adds the rest', async () => {
  const world = await useWorld({
    files: { ...CHECKED, ...UNTIDY, ...LINTY },
    script: fixer([write('src/mul.js', FIXES.mul)]),
  });
  expect(await world.leash(['run'], NO_KEY)).toMatchObject({
    outcome: 'proposed',
    remaining: ['lint'],
    notes: expect.arrayContaining([expect.stringMatching(/The rest got no fix.*ANTHROPIC_API_KEY/)]),
  });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'proposed', remaining: [] });
  expect(world.repo.pulls).toMatchObject([{ title: 'Fix 2 failing checks' }]);
});

test('the model starts from what `fix` left, may not change a test, and is not paid twice', async () => {
  const both = '{ name: style, run: sh tools/lint.sh && sh tools/format.sh --check, fix: sh tools/format.sh }';
  const script = fixer([write('src/mul.js', FIXES.mul), write('test/add.test.js', '// Gone.\n')]);
  const world = await useWorld({
    files: { ...CHECKED, ...UNTIDY, ...LINTY, ...checks(both) },
    script: (request) => (request.role === 'verifier' ? apiError(401) : script(request)),
  });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'error', branch: null, steps: [{ iterations: 1 }] });
  world.script(script);
  const report = await world.leash(['run']);
  expect(report, report.reason).toMatchObject({ outcome: 'proposed', steps: [{ iterations: 0, resumed: 'proved' }] });
  expect(world.repo.sha(`${BRANCH}~2`)).toBe(world.repo.sha());
  expect(world.repo.file('src/mul.js', `${BRANCH}~1`)).toBe(LINTY['src/mul.js']);
  expect(world.repo.file('test/add.test.js', BRANCH)).toBe(CHECKED['test/add.test.js']);
});

test('a `fix` that loses a test is not proposed', async () => {
  const lossy = FORMAT.replace('fix: sh tools/format.sh', 'fix: "sh tools/format.sh; echo > test/add.test.js"');
  const world = await useWorld({ files: { ...CHECKED, ...UNTIDY, ...checks(lossy) } });
  const { notes, branch } = await world.leash(['run'], NO_KEY);
  expect([branch, notes.join()]).toEqual([null, expect.stringMatching(/was refused.*no longer do: "adds"/)]);
});

test('a flaky check, an outage and a missing tool earn no fix; a check that is new has no green commit', async () => {
  const service = '{ name: links, run: "test ! -e $HOME/down" }';
  const flaky = '{ name: wobbly, run: "test -e $HOME/warm || ! touch $HOME/warm" }';
  const world = await useWorld({ files: { ...CHECKED, ...LINTY, ...checks(service, flaky) } });
  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'clean',
    failures: [{ name: 'wobbly', class: 'flaky' }],
  });

  writeFiles(world.env.HOME, { down: '' });
  world.push(checks(service, '{ name: types, run: no-such-checker }'));
  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'failing',
    failures: [
      { name: 'links', class: 'environment', introduced: false },
      { name: 'types', class: 'environment', evidence: expect.stringContaining('the program no-such-checker') },
    ],
  });
  expect([world.state()?.quarantine, world.model.requests]).toEqual([[], []]);

  world.push(checks(LINT));
  expect((await world.leash(['run', 'triage'])).failures).toMatchObject([{ name: 'lint', class: 'real' }]);
});

test('a check that rewrites what it complains of is red, although a rerun would pass', async () => {
  const rewriting = '{ name: hooks, run: "sh tools/format.sh --check || ! sh tools/format.sh" }';
  const world = await useWorld({ files: { ...CHECKED, ...checks(rewriting) } });
  const culprit = world.push(UNTIDY);
  expect((await world.leash(['run', 'triage'])).failures).toMatchObject([{ class: 'real', culprit }]);
});

test('a project with no suite gets its checks fixed, and one that cannot be fixed is parked', async () => {
  const world = await useWorld({ files: CHECKED, script: fixer([blocked('It needs a person.')]) });
  world.push({ ...NO_SUITE, ...checks(LINT) });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'clean', reason: 'The checks are green.' });
  const culprit = world.push(LINTY);
  expect(await world.leash(['triage', '--culprit'])).toMatchObject({ exitCode: 1, failures: [{ culprit }] });
  for (let run = 0; run < 3; run++) await world.leash(['run']);
  expect(await world.leash(['run'])).toMatchObject({ spentUsd: 0, reason: expect.stringContaining('parked') });

  world.script(fixer([write('src/mul.js', FIXES.mul)]));
  expect(await world.leash(['run', '--retry'])).toMatchObject({ outcome: 'proposed' });
});

test("a pull request's triage blames it for a check that it makes worse, and `leash test` runs no check", async () => {
  const loops = config(`checks: [${LINT}, ${FORMAT}]\nloops: { triage: { on: { pull-request: true } } }\n`);
  const world = await useWorld({ files: { ...CHECKED, ...UNTIDY, ...LINTY, ...loops } });
  expect(await world.leash(['test'])).toMatchObject({ outcome: 'clean', checks: [] });
  const { number } = openPull(world, { 'src/one.js': 'export var one = 1;\n' });
  await world.action(world.repo.events.pullRequest(number));

  const [{ conclusion, annotations }] = world.repo.checks;
  expect(conclusion).toBe('failure');
  expect(annotations.map((each) => `${each.annotation_level} ${each.path}:${each.start_line}`).sort()).toEqual([
    'failure src/mul.js:2',
    'failure src/one.js:1',
    'notice src/add.js:1',
    'notice test/add.test.js:1',
  ]);
});
