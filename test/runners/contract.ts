// What every runner must do. Each is given the same project, written in its own language.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { oneLine } from '../../src/report/text.ts';
import type { TestCase, TestRun } from '../../src/runners/tests.ts';
import { shell } from '../../src/system/workspace.ts';
import { useMachine } from '../support/fixtures.ts';
import { type Files, writeFiles } from '../support/machine.ts';
import { named, OWN_PACKAGES, type Rig, statuses, useProject } from './rig.ts';

export const AWKWARD = `--a "b" 'c' $(touch pwned) \`d\` [e]+(f|g).* \\ 税 🧾`;

/**
 * Each test appends its key to the file `$TRACE`. The main file has, in order: `adds`, which passes; `longer`, whose
 * name starts with that of `adds` and which fails with "tax is missing"; `awkward`; `skipped`; `polluter`; and `victim`,
 * which fails once `polluter` or `outsider` has run. `outsider` is in a second file.
 */
export interface Sample extends Rig {
  runner: string;
  files: Files;
  mainFile: string;
  names: Record<'adds' | 'longer' | 'awkward' | 'skipped' | 'polluter' | 'victim' | 'outsider', string>;
  /** What replaces the main file so that it does not load. */
  unloadable?: string;
}

export async function checkContract({ runner, files, mainFile, names, unloadable, ...rig }: Sample) {
  const { machine, dir, workspace, project, tests, changes, trace, traced } = await useTracedProject(files, rig);
  expect(project.suites).toMatchObject([{ runner, dir: '.' }]);
  expect(JSON.stringify(project)).not.toContain(machine.root);

  const run = await tests.runAll();
  const test = (key: keyof Sample['names']) => named(run, names[key]);
  expect(run.problems).toEqual([]);
  expect(statuses(run)).toMatchObject({
    [names.adds]: 'passed',
    [names.longer]: 'failed',
    [names.awkward]: 'passed',
    [names.skipped]: 'skipped',
    [names.outsider]: 'passed',
  });
  expect(test('longer')).toMatchObject({ kind: 'test', file: mainFile });
  expect(test('longer').message).toContain('tax is missing');
  expect(JSON.stringify(run.cases)).not.toContain(dir);
  expect(run.cases.indexOf(test('polluter'))).toBeLessThan(run.cases.indexOf(test('victim')));

  const alone = (one: TestCase) => traced(async () => (await tests.runAlone(one)).result);
  expect(await alone(test('adds'))).toEqual(['pass', 'adds']);
  expect(await alone(test('longer'))).toEqual(['fail', 'longer']);
  expect(await alone(test('awkward'))).toEqual(['pass', 'awkward']);
  expect(await alone(test('skipped'))).toEqual(['missing']);
  expect(await traced(async () => (await tests.runWithFile(test('adds'))).result)).toEqual(
    expect.arrayContaining(['pass', 'adds', 'longer', 'victim']),
  );

  if (tests.traitsOf(test('victim')).orders) {
    const after = (...keys: (keyof Sample['names'])[]) =>
      traced(async () => (await tests.runAfter(keys.map(test), test('victim'))).result);
    expect(await after('adds', 'longer')).toEqual(['pass', 'adds', 'longer', 'victim']);
    expect(await after('outsider', 'polluter')).toEqual(['fail', 'outsider', 'polluter', 'victim']);
  }
  expect(changes()).toBe('');

  const earlier = tests.traitsOf(test('victim')).orders ? (['outsider'] as const) : [];
  const typed = tests.commandFor(earlier.map(test), test('awkward')).replaceAll('npx ', '');
  const byHand = await traced(async () => (await workspace.run({ argv: shell(typed) })).code);
  expect(byHand).toEqual([0, ...earlier, 'awkward']);
  expect(existsSync(join(dir, 'pwned'))).toBe(false);

  await checkOrders({ tests, workspace, traced }, run, names);
  expect(existsSync(join(dir, 'pwned'))).toBe(false);

  const withoutTest = files[mainFile]?.replaceAll(/tax/gi, 'duty') ?? '';
  writeFiles(dir, { [mainFile]: withoutTest });
  expect((await tests.runAlone(test('longer'))).result).toBe('missing');
  if (unloadable === undefined) return;

  writeFiles(dir, { [mainFile]: unloadable });
  const [broken, ...others] = (await tests.runAll()).cases.filter(({ status }) => status === 'failed');
  expect([broken?.kind, others]).toEqual(['file', []]);
  expect(broken?.message).toContain('nowhere');
  writeFiles(dir, {
    [mainFile]: files[mainFile]?.replace('100 + 0', '120').replace('"polluter")', '"harmless")') ?? '',
  });
  rmSync(trace, { force: true });
  expect(await tests.runAlone(broken as TestCase)).toEqual({ result: 'pass', message: '' });
}

/** Every order is checked against the trace that the tests leave, and so is the command that is to reproduce it. */
async function checkOrders(
  { tests, workspace, traced }: Pick<Awaited<ReturnType<typeof useTracedProject>>, 'tests' | 'workspace' | 'traced'>,
  usual: TestRun,
  names: Sample['names'],
) {
  const [adds, polluter, victim] = [names.adds, names.polluter, names.victim].map((name) => named(usual, name));
  const { reversed, shuffled } = tests.traitsOf(victim).varies;
  if (shuffled === 'nothing') return;
  const keyOf = (name: string) =>
    /bystander/i.test(name) ? 'bystander' : Object.entries(names).find((entry) => entry[1] === name)?.[0];
  const inMainFile = (keys: unknown[]) => keys.filter((key) => key !== 'outsider' && key !== 'bystander');
  // Go runs its packages side by side.
  const comparable = shuffled === 'tests' ? inMainFile : (keys: unknown[]) => keys;
  const listed = ({ cases }: TestRun) =>
    cases.flatMap(({ name, status }) => (status === 'skipped' ? [] : (keyOf(name) ?? [])));
  // As a report shows it.
  const pasted = async (command: string) =>
    (await traced(() => workspace.run({ argv: shell(oneLine(command, 4000).replaceAll('npx ', '')) }))).slice(1);

  for (const order of [{ seed: 7 }, ...(reversed === 'nothing' ? [] : ['reversed' as const])]) {
    const varied = tests.under({ order });
    const [run, ...ran] = await traced(() => varied.runAll());
    expect((run as TestRun).problems).toEqual([]);
    expect(comparable(listed(run as TestRun))).toEqual(comparable(ran));
    expect(ran.toSorted()).toEqual(listed(usual).toSorted());
    if (shuffled !== 'files') expect(inMainFile(ran)).not.toEqual(inMainFile(listed(usual)));
    if (order === 'reversed' && reversed === 'files and tests') {
      expect(inMainFile(ran)).toEqual(inMainFile(listed(usual)).reverse());
    }
    if (order === 'reversed') expect(ran[0]).toBe('bystander');
    else expect(comparable(await pasted(varied.commandFor([], { ...victim, selector: [] })))).toEqual(comparable(ran));
  }
  if (shuffled === 'files') return;

  const [result, ...backwards] = await traced(async () => (await tests.runAfter([polluter], adds)).result);
  // Go and cargo take only a seed, so runs in other orders may come first.
  expect([result, ...backwards.slice(shuffled === 'tests' ? -2 : 0)]).toEqual(['pass', 'polluter', 'adds']);
  expect(tests.hasExactCommand([polluter], adds)).toBe(true);
  expect(await pasted(tests.commandFor([polluter], adds))).toEqual(['polluter', 'adds']);
  // The usual order needs no help, whatever the condition.
  expect(tests.under({ order: 'reversed' }).commandFor([polluter], victim)).toBe(tests.commandFor([polluter], victim));
}

async function useTracedProject(files: Files, rig: Rig) {
  const trace = join(useMachine().root, 'trace');
  const project = await useProject(files, { ...rig, env: { ...rig.env, TRACE: trace } });
  /** The action's result, then the tests that it ran. */
  const traced = async (action: () => Promise<unknown>) => {
    rmSync(trace, { force: true });
    const result = await action();
    return [result, ...(existsSync(trace) ? readFileSync(trace, 'utf8').trim().split('\n') : [])];
  };
  return { ...project, trace, traced };
}

/** The sample for a JavaScript runner. Its script names the files, and one has a name that globs and patterns misread. */
export function javascriptSample(runner: string, script: string, header = ''): Sample {
  const top = `${header}
    const assert = require('assert'), fs = require('fs');
    const trace = (key) => fs.appendFileSync(process.env.TRACE, key + '\\n');`;
  const mainFile = 'test/[id] cart.test.js';
  return {
    runner,
    mainFile,
    unloadable: `require('nowhere');`,
    names: {
      adds: 'cart adds',
      longer: 'cart adds tax',
      awkward: `cart ${AWKWARD}\n.`,
      skipped: 'cart later',
      polluter: 'cart polluter',
      victim: 'cart victim',
      outsider: 'outsider',
    },
    files: {
      'package.json': JSON.stringify({ scripts: { test: `npm run lint && ${script}`, lint: 'exit 1' } }),
      [mainFile]: `${top}
        describe('cart', () => {
          it('adds', () => trace('adds'));
          it('adds tax', () => { trace('longer'); assert.ok(100 + 0 === 120, 'tax is missing'); });
          it(${JSON.stringify(`${AWKWARD}\n.`)}, () => trace('awkward'));
          it.skip('later', () => trace('skipped'));
          it('polluter', () => trace("polluter"));
          it('victim', () => { trace('victim'); assert.doesNotMatch(fs.readFileSync(process.env.TRACE, 'utf8'), /polluter|outsider/); });
        });`,
      'test/z.test.js': `${top}\nit('outsider', () => trace('outsider')); it('bystander', () => trace('bystander'));`,
    },
  };
}

/** AVA has no groups, turns a line break in a title into a space, and fails a test that asserts nothing. */
export function avaSample(rig: Rig): Sample {
  const header = `
    const test = require('ava').default ?? require('ava');
    let group = '';
    const describe = (name, body) => { group = name + ' '; body(); };
    const it = (name, body) => test(group + name, (t) => { body(); t.pass(); });
    it.skip = (name, body) => test.skip(group + name, body);`;
  const sample = javascriptSample(
    'ava',
    `xo && NODE_OPTIONS='--no-warnings' c8 ava --fail-fast 'test/*.js' && tsd`,
    header,
  );
  return { ...sample, ...rig, names: { ...sample.names, awkward: `cart ${AWKWARD} .` } };
}

/** Playwright runs files in the order of their names, so the outsider's file is named to come first. */
export function playwrightSample(): Sample {
  const header = `const { test: it } = require('@playwright/test'), { describe } = it;`;
  const sample = javascriptSample('playwright', 'playwright test -x --reporter html --workers 1 test/', header);
  const { 'test/z.test.js': outsider = '', ...files } = sample.files;
  return { ...sample, ...OWN_PACKAGES, files: { ...files, 'test/-.test.js': outsider } };
}
