import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { silent } from '../../src/report/progress.ts';
import { compareWithBase } from '../../src/triage/base.ts';
import { findCauses } from '../../src/triage/causes.ts';
import { runSuiteAsCheck } from '../../src/triage/check-suite.ts';
import { observeQuarantine } from '../../src/triage/quarantine.ts';
import { triage } from '../../src/triage/triage.ts';
import { useMachine, useSupervisor } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';
import { NODE_IMPORTS, NODE_PROJECT, openerFor } from './real-project.ts';

const options = { quarantined: [], progress: silent };

test('unstable tests are classed, the polluter is reproduced, and the check then excuses them', async () => {
  const machine = useMachine();
  const dir = machine.repository({
    ...NODE_PROJECT,
    'test/cart.test.js': `${NODE_IMPORTS}import { appendFileSync, statSync } from 'node:fs';
      let currency = 'EUR';
      test('starts empty', () => {});
      test('switches to $(USD)', () => { currency = 'USD'; });
      test('counts items', () => {});
      test('prices in euros', () => assert.equal(currency, 'EUR'));
      test('every other time', () => { appendFileSync('runs', '.'); assert.equal(statSync('runs').size % 2, 0); });`,
  });
  const { open } = await openerFor(machine, await useSupervisor(machine), dir);
  const head = machine.git(dir, 'rev-parse', 'HEAD');

  const result = await triage((await open(head)).tests, options);
  expect(result.failures).toMatchObject([
    { name: 'prices in euros', class: 'order-dependent', polluter: 'switches to $(USD)' },
    { name: 'every other time', class: 'flaky', reruns: ['pass', 'fail', 'pass'] },
  ]);
  const reproduce = `${result.failures[0]?.reproduce}`;
  const shown = execaSync('sh', ['-c', reproduce], { cwd: dir, env: machine.env, extendEnv: false, reject: false });
  expect(shown).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("'USD' == 'EUR'") });

  const quarantined = observeQuarantine(result, [], 0).unstable;
  const report = await runSuiteAsCheck((await open(head)).tests, { ...options, quarantined });
  expect(report).toMatchObject({ outcome: 'clean', tests: { passed: 3, failed: 2 } });
});

test('real failures get their culprits in a shallow clone, and are told from those of the base', async () => {
  const machine = useMachine();
  const source = machine.repository({
    ...NODE_PROJECT,
    'tax.js': 'export const tax = 8;',
    'test/tax.test.js': `${NODE_IMPORTS}import { tax } from '../tax.js';\ntest('adds tax', () => assert.equal(tax, 8));`,
  });
  const wrongTax = machine.commit(source, { 'tax.js': 'export const tax = 7;' });
  const head = machine.commit(source, { 'test/new.test.js': "import '../missing.js';" });
  machine.git(machine.root, 'clone', '--quiet', '--depth=1', `file://${source}`, 'clone');
  const dir = machine.folder('clone');
  writeFiles(dir, { 'notes.txt': 'work in progress' });
  const { open, git } = await openerFor(machine, await useSupervisor(machine), dir);

  const { tests, installed: installedNow } = await open(head);
  const { run, failures } = await triage(tests, { ...options, confirm: false });
  const deepen = async (commits: number) => void machine.git(dir, 'fetch', '--quiet', `--deepen=${commits}`);
  const blamed = await findCauses(failures, {
    run,
    head,
    tests,
    installedNow,
    isUnpinned: async () => false,
    lastGreen: null,
    git,
    open,
    deepen,
    progress: silent,
  });
  const compared = await compareWithBase(blamed.failures, async () => (await open(wrongTax)).tests, options);

  expect(compared.failures).toMatchObject([
    { file: 'test/new.test.js', class: 'real', culprit: head, introduced: true },
    { name: 'adds tax', class: 'real', culprit: wrongTax, introduced: false },
  ]);
  expect(machine.git(dir, 'status', '--short', '--branch')).toBe('## main...origin/main\n?? notes.txt');
});
