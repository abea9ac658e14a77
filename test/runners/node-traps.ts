// node:test changed much between Node 20 and 24, so these run on both.
import { expect, test } from 'vitest';
import { brokenFiles, manifest, named, type Rig, statuses, useProject } from './rig.ts';

const file = (body: string) => `const { describe, it, test, before, after } = require('node:test');\n${body}`;

export function nodeTraps(rig: () => Rig) {
  test('node:test: nothing that goes wrong outside a test is green', async () => {
    const { tests } = await useProject(
      {
        'package.json': manifest('node --test --test-reporter spec --test-reporter-destination stdout'),
        'early-exit.test.js': file('process.exit(0);'),
        'later-exit.test.js': file(
          `test('first', () => {}); test('exits', () => process.exit(0)); test('lost', () => {});`,
        ),
        'killed.test.js': file(`test('dies', () => process.kill(process.pid, 'SIGKILL'));`),
        'rejection.test.js': file(`test('leaks', () => { setTimeout(() => Promise.reject(new Error('stray')), 5); });`),
        'before.test.js': file(
          `describe('a', () => { before(() => { throw new Error('no database'); }); it('b', () => {}); });`,
        ),
        'after.test.js': file(
          `describe('c', () => { after(() => { throw new Error('no clean-up'); }); it('d', () => {}); });`,
        ),
        'root-after.test.js': file(`after(() => { throw new Error('no tidy-up'); }); it('e', () => {});`),
        'empty.test.js': '',
      },
      { ...rig(), env: { NODE_TEST_CONTEXT: 'child-v8' } },
    );
    const run = await tests.runAll();
    expect(brokenFiles(run)).toMatchObject({
      'early-exit.test.js': expect.stringContaining('process.exit(0)'),
      'later-exit.test.js': expect.stringContaining('process.exit(0)'),
      'killed.test.js': expect.stringContaining('did not finish'),
      'rejection.test.js': expect.stringContaining('stray'),
      'before.test.js': expect.stringContaining('no database'),
      'after.test.js': expect.stringContaining('no clean-up'),
      'root-after.test.js': expect.stringContaining('no tidy-up'),
    });
    expect(statuses(run)).toMatchObject({ 'a b': 'failed' });
    expect(statuses(run)).not.toHaveProperty(['empty.test.js']);
    expect((await tests.runAlone(named(run, 'c d'))).result).toBe('fail');
    expect((await tests.runAlone(named(run, 'later-exit.test.js'))).result).toBe('fail');
  });

  test('node:test: tells apart subtests, namesakes and tests from a helper, and groups duplicates', async () => {
    const { tests } = await useProject(
      {
        'package.json': manifest('node --test'),
        'lib/shared.js': file(`module.exports = () => test('from a helper', () => {});`),
        'a.test.js': file(`
          require('./lib/shared.js')();
          const fail = () => { throw new Error('no'); };
          describe('good', () => it('same', () => {}));
          describe('bad', () => it('same', fail));
          test('parent', async (t) => { await t.test('fine', () => {}); await t.test('wrong', fail); });
          test('twice', () => {}); test('twice', fail);
          test('planned', { todo: true }, fail);
          test('compares', () => require('node:assert').strictEqual(1, 2));
          test('  spaced ', () => {});`),
      },
      rig(),
    );
    const run = await tests.runAll();
    expect(statuses(run)).toMatchObject({ parent: 'passed', 'parent wrong': 'failed', planned: 'skipped' });
    expect(named(run, 'from a helper').file).toBe('a.test.js');
    expect(named(run, 'bad same').line).toBe(6);
    // The message ends with its stack, and with none of the error's own settings.
    expect(named(run, 'compares').message).toMatch(/1 !== 2.*a\.test\.js:\d+:\d+\)?$/s);
    const expected = {
      'from a helper': 'pass',
      'good same': 'pass',
      'parent fine': 'pass',
      '  spaced ': 'pass',
      'parent wrong': 'fail',
      twice: 'fail',
    };
    for (const [name, result] of Object.entries(expected)) {
      expect([name, (await tests.runAlone(named(run, name))).result]).toEqual([name, result]);
    }
  });
}
