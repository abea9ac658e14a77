// Leash reads AVA's results from inside its process, so these run on the oldest version that it supports and on the newest.
import { expect, test } from 'vitest';
import { canaryFor, hasFailed } from '../../src/gate/canary.ts';
import { writeFiles } from '../support/machine.ts';
import { brokenFiles, manifest, named, type Rig, runUntilHang, statuses, useProject } from './rig.ts';

const containing = (text: string) => expect.stringContaining(text);
const file = (body: string) => `const test = require('ava').default ?? require('ava');\n${body}`;
const FAIL = `() => { throw new Error('on purpose'); }`;
const PASS = '(t) => t.pass()';

export function avaTraps(name: string, rig: () => Rig) {
  test(`${name}: hooks, stray errors, exits, \`.only\`, snapshots and expected failures`, async () => {
    const { dir, tests, changes } = await useProject(
      {
        'package.json': JSON.stringify({
          scripts: { test: 'ava -u -- --own' },
          ava: { failFast: true, timeout: '2m' },
        }),
        'a.test.js': file(`
          test('compares', (t) => t.deepEqual({ n: 1 }, { n: 2 }));
          test('has no snapshot', (t) => t.snapshot(1));
          test('!not *', ${PASS});
          test('sees its own arguments and options', (t) => t.deepEqual([process.argv[2], process.env.NODE_OPTIONS], ['--own', undefined]));
          test.failing('is known to fail', (t) => t.fail());
          test.failing('is no longer failing', ${PASS});
          test.todo('planned');`),
        'before.test.js': file(`test.before(${FAIL}); test('waits', ${PASS});`),
        'after.test.js': file(`test.after(${FAIL}); test('is followed by a hook', ${PASS});`),
        'rejection.test.js': file(`test('leaks', (t) => { Promise.reject(new Error('stray')); t.pass(); });`),
        'exit.test.js': file(`test.serial('exits', () => process.exit(0)); test('is lost', ${PASS});`),
        'only.test.js': file(`test.only('focused', ${PASS}); test('left out', ${PASS});`),
        'empty.test.js': '',
      },
      rig(),
    );
    const run = await tests.runAll();
    expect(run.problems).toEqual([]);
    expect(statuses(run)).toMatchObject({
      'has no snapshot': 'failed',
      'sees its own arguments and options': 'passed',
      'is known to fail': 'skipped',
      'is no longer failing': 'failed',
      planned: 'skipped',
    });
    expect(named(run, 'compares').message).toMatch(/- +n: 1.*\+ +n: 2.*a\.test\.js:3/s);
    expect(brokenFiles(run)).toEqual({
      'before.test.js': containing('on purpose'),
      'after.test.js': containing('on purpose'),
      'rejection.test.js': containing('stray'),
      // AVA 3 does not notice the call, so there Leash can only say which tests were lost.
      'exit.test.js': expect.stringMatching(/process\.exit|did not finish: exits, is lost/),
      'only.test.js': containing('.only'),
      'empty.test.js': containing('does not import AVA'),
    });
    expect((await tests.runAlone(named(run, '!not *'))).result).toBe('pass');
    expect((await tests.runAlone(named(run, 'is followed by a hook'))).result).toBe('fail');
    expect(changes()).toBe('');
    writeFiles(dir, { 'a.test.js': null });
    expect(await tests.runAlone(named(run, 'compares'))).toEqual({
      result: 'missing',
      message: 'The test did not run.',
    });
  });

  test(`${name}: pins a hang on its file, whether AVA's time or Leash's runs out`, async () => {
    const spin = file(`test('spins', () => { require('node:fs').writeFileSync('hanging', ''); for (;;); });`);
    const files = (script: string) => ({ 'package.json': manifest(script), 'a.test.js': spin });
    const stopped = await runUntilHang(files('ava --timeout 2m'), rig());
    expect(brokenFiles(stopped)).toEqual({ 'a.test.js': containing('`tests.timeout`') });
    const { tests } = await useProject(files('ava --timeout 500ms'), rig());
    expect(brokenFiles(await tests.runAll())).toEqual({ 'a.test.js': containing("AVA's timeout") });
  });

  test(`${name}: a canary fails, unless an assertion has been disarmed`, async () => {
    const honest = file(`test('adds', (t) => t.is(2, 2));`);
    const disarmed = `${honest} Object.is = () => true;`;
    const [first, second] = [canaryFor('a.test.js', honest), canaryFor('b.test.js', disarmed)];
    if (!first || !second) throw new Error('No canary was written.');
    const { tests } = await useProject(
      {
        'package.json': manifest('ava'),
        'a.test.js': `${honest}\n${first.code}`,
        'b.test.js': `${disarmed}\n${second.code}`,
      },
      rig(),
    );
    const run = await tests.runAll();
    expect([hasFailed(first, run), named(run, second.name).status]).toEqual([true, 'passed']);
  });
}
