import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shell } from '../../../src/system/workspace.ts';
import { avaTraps } from '../../runners/ava-traps.ts';
import { checkContract, javascriptSample } from '../../runners/contract.ts';
import { named, useProject } from '../../runners/rig.ts';
import { otherRunners } from '../../support/machine.ts';

test('Vitest 5 keeps the contract', async () => {
  const { workspace } = await useProject({}, otherRunners('newest'));
  expect((await workspace.run({ argv: shell('vitest --version') })).output).toContain('vitest/5.');
  // Otherwise Vitest 5 keeps a cache in node_modules, as it does without Leash.
  await checkContract({
    ...javascriptSample('vitest', 'vitest --globals --no-fsModuleCache test/'),
    ...otherRunners('newest'),
  });
});

test.each([
  ['Vitest 1, which knows fewer flags,', 'oldest'],
  ['Vitest 3, whose Vite reads no file outside the project,', 'middle'],
])('%s runs a suite and one test of it', async (_, age) => {
  const files = {
    'package.json': '{}',
    'vitest.config.mjs': 'export default { test: { coverage: { enabled: true } } };',
    'a.test.js': `test('fails', () => expect(1).toBe(2)); test('passes', () => {});`,
  };
  const suites = [{ command: 'vitest --globals' }];
  const runners = otherRunners(age);
  const { dir, tests } = await useProject(files, { suites, ...runners });
  mkdirSync(join(dir, 'node_modules'));
  symlinkSync(join(runners.env.NODE_PATH, 'vitest'), join(dir, 'node_modules/vitest'));
  const { cases, problems } = await tests.runAll();
  const [passing, failing] = ['passed', 'failed'].map((wanted) => cases.find(({ status }) => status === wanted));
  const reruns = [await tests.runAlone(passing), await tests.runAfter([cases.at(-1)], failing)];
  expect([problems, reruns.map(({ result }) => result)]).toEqual([[], ['pass', 'fail']]);
  const reversed = await tests.under({ order: 'reversed' }).runAll();
  expect(reversed.cases.map(({ name, status }) => `${name} ${status}`)).toEqual(['passes passed', 'fails failed']);
});

test.each([
  // It puts a space before the name of a test that is in no group.
  ['Mocha 2', 'oldest', ' outsider'],
  ['Mocha 5', 'middle', 'outsider'],
])('%s, which refuses flags that it does not know, keeps the contract', async (_, age, outsider) => {
  const runners = otherRunners(age);
  const sample = javascriptSample('mocha', 'mocha --bail --timeout 5000 test/');
  const manifest = readFileSync(join(runners.env.NODE_PATH, 'mocha/package.json'), 'utf8');
  await checkContract({
    ...sample,
    ...runners,
    names: { ...sample.names, outsider },
    files: { ...sample.files, 'node_modules/mocha/package.json': manifest },
  });
});

test('Jest 24, which loads no ES module, runs a suite and one test of it', async () => {
  const files = {
    'package.json': '{}',
    'a.test.js': `test('fails', () => expect(1).toBe(2)); test('passes', () => {});`,
  };
  const { tests } = await useProject(files, { suites: [{ command: 'jest' }], ...otherRunners('oldest') });
  const run = await tests.runAll();
  const reruns = [await tests.runAlone(named(run, 'passes')), await tests.runAlone(named(run, 'fails'))];
  expect([run.problems, reruns.map(({ result }) => result)]).toEqual([[], ['pass', 'fail']]);
});

avaTraps('AVA 3', () => otherRunners('oldest'));
avaTraps('AVA 8', () => otherRunners('newest'));
