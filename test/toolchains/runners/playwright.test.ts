// None of these needs a browser. browser.test.ts starts one.
import { expect, test } from 'vitest';
import { canaryFor, hasFailed } from '../../../src/gate/canary.ts';
import { checkContract, playwrightSample } from '../../runners/contract.ts';
import { brokenFiles, manifest, named, OWN_PACKAGES, runUntilHang, statuses, useProject } from '../../runners/rig.ts';
import { writeFiles } from '../../support/machine.ts';

const containing = (text: string) => expect.stringContaining(text);
const file = (body: string) => `const { test, expect } = require('@playwright/test');\n${body}`;
const config = (settings: object) => `module.exports = ${JSON.stringify(settings)};`;
const FAIL = `() => { throw new Error('on purpose'); }`;

test('playwright keeps the contract', () => checkContract(playwrightSample()));

test('playwright: hooks, exits, snapshots, expected failures and a canary', async () => {
  const body = file(`
    test('has no snapshot', () => expect('text').toMatchSnapshot());
    test.fail('is known to fail', ${FAIL});
    test.fail('is no longer failing', () => {});
    test.fixme('planned', () => {});
    test('exits', () => process.exit(0));
    test.describe('set-up', () => { test.beforeAll(${FAIL}); test('first', () => {}); test('second', () => {}); });
    test.describe('clean-up', () => { test.afterAll(${FAIL}); test('last', () => expect(1).toBe(1)); });`);
  const canary = canaryFor('a.spec.js', body);
  const { tests, changes } = await useProject(
    {
      'package.json': manifest('playwright test -u'),
      'playwright.config.js': config({ maxFailures: 1, updateSnapshots: 'all', reporter: 'html' }),
      'a.spec.js': `${body}\n${canary?.code}`,
    },
    OWN_PACKAGES,
  );
  const run = await tests.runAll();
  expect(statuses(run)).toMatchObject({
    'has no snapshot': 'failed',
    'is known to fail': 'skipped',
    'is no longer failing': 'failed',
    planned: 'skipped',
    exits: 'failed',
    'set-up first': 'failed',
    'set-up second': 'skipped',
    'clean-up last': 'failed',
  });
  expect(named(run, 'set-up first')).toMatchObject({ line: 8, message: containing('on purpose') });
  expect(canary && hasFailed(canary, run)).toBe(true);
  expect(changes()).toBe('');
});

test('playwright: projects, their dependencies, tags, retries and tests from a helper', async () => {
  const { tests } = await useProject(
    {
      'package.json': manifest('playwright test --project wide narrow'),
      'playwright.config.js': config({
        testDir: 'e2e',
        retries: 1,
        workers: 1,
        projects: [
          { name: 'log in', testMatch: 'log-in.js' },
          { name: 'wide', dependencies: ['log in'] },
          { name: 'narrow', retries: 0 },
          { name: 'unused' },
        ],
      }),
      'e2e/log-in.js': file(`test('logs in', () => {});`),
      'e2e/shared.js': file(`module.exports = () => test('from a helper', () => {});`),
      'e2e/a.spec.js': file(`
        require('./shared.js')();
        test.describe('menu', { tag: '@ui' }, () => test.describe(() => {
          test('fits', { tag: ['@fast', '@new'] }, ({}, { project }) => expect(project.name).toBe('wide'));
        }));
        test('retries', ({}, { retry, project }) => expect(retry > 0 || project.name === 'narrow', 'first try').toBe(true));`),
    },
    OWN_PACKAGES,
  );
  const run = await tests.runAll();
  expect(run.cases).toHaveLength(7);
  expect(statuses(run)).toMatchObject({
    'logs in [log in]': 'passed',
    'menu fits [wide]': 'passed',
    'menu fits [narrow]': 'failed',
    'retries [wide]': 'retried',
  });
  expect(named(run, 'from a helper [wide]')).toMatchObject({ file: 'e2e/a.spec.js', line: null });
  expect((await tests.runAlone(named(run, 'menu fits [wide]'))).result).toBe('pass');
  expect((await tests.runAlone(named(run, 'menu fits [narrow]'))).result).toBe('fail');
});

test('playwright: `.only` fails its file, and code that does not load fails the build', async () => {
  const { dir, tests } = await useProject(
    {
      'package.json': manifest('playwright test'),
      'a.spec.js': file(`test.only('focused', () => {}); test('left out', () => {});`),
    },
    OWN_PACKAGES,
  );
  expect(brokenFiles(await tests.runAll())).toEqual({ 'a.spec.js': containing('.only') });
  writeFiles(dir, {
    'a.spec.js': null,
    'b.spec.mjs': `import './cart.mjs';`,
    'c.spec.js': file(`test('adds', () => {});`),
    'cart.mjs': 'const = 1;',
  });
  const run = await tests.runAll();
  expect(brokenFiles(run)).toEqual({ 'the build': containing('Unexpected token') });
  writeFiles(dir, { 'cart.mjs': '' });
  expect((await tests.runAlone(named(run, 'the build'))).result).toBe('pass');
});

test('playwright: pins a busy loop on its file', async () => {
  const body = `test('adds', () => {});
    test('spins', async () => { await test.step('starts', () => {}); require('node:fs').writeFileSync('hanging', ''); for (;;); });`;
  const run = await runUntilHang(
    { 'package.json': manifest('playwright test'), 'a.spec.js': file(body) },
    OWN_PACKAGES,
  );
  expect(brokenFiles(run)).toEqual({ 'a.spec.js': containing('`tests.timeout`') });
});
