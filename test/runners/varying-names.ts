// What every runner owes a test whose name is different in each run, or on each day.
import { expect } from 'vitest';
import { assessorFor } from '../../src/gate/suite-findings.ts';
import { silent } from '../../src/report/progress.ts';
import { testRunnerFor } from '../../src/runners/project.ts';
import { triage } from '../../src/triage/triage.ts';
import { type Files, writeFiles } from '../support/machine.ts';
import { manifest, type Rig, useProject } from './rig.ts';

/**
 * Its tests are "port <random> case <n>" for each digit in the file `cases`, "user <random letters>", "on <the file
 * `today`>" and "row <n>" for 1 and 2. Case 2 and the dated test pass only if the file `fixed` holds `yes`.
 */
export interface VaryingSample {
  files: Files;
  rig: Rig;
}

const JAVASCRIPT = `const assert = require('node:assert');
const read = (name) => require('node:fs').readFileSync(name, 'utf8');
const random = () => String(Math.random()).slice(2, 11);
describe('server', () => {
  for (const n of read('cases')) it('port ' + random() + ' case ' + n, () => assert(n !== '2' || read('fixed') === 'yes'));
  it('user ' + random().replace(/./g, (digit) => 'ghijklmnop'[digit]), () => {});
  it('on ' + read('today'), () => assert.equal(read('fixed'), 'yes'));
  for (const n of [1, 2]) it('row ' + n, () => {});
});`;

export const javascriptNames = (command: string, imports = ''): VaryingSample => ({
  files: { 'package.json': manifest(command), 'test/a.test.js': imports + JAVASCRIPT },
  rig: {},
});

const NO_EXEMPTIONS = { isExcused: () => false, isEdited: () => false, wasHidden: () => false };

export async function checkVaryingNames({ files, rig }: VaryingSample) {
  const { dir, workspace, project } = await useProject(
    { ...files, cases: '123', today: '2026-03-01', fixed: 'no' },
    rig,
  );
  const runner = testRunnerFor(project);
  const options = { quarantined: [], progress: silent, reruns: 1, confirm: false };
  const { run, failures } = await triage(runner.testsIn(workspace), options);
  const own = failures.filter(({ name }) => /case.2|2026/.test(name));
  expect(own).toMatchObject([{ class: 'real' }, { class: 'real' }]);
  const ids = own.map(({ id }) => id);

  async function runAndCompare() {
    const tests = runner.testsIn(workspace);
    const after = await tests.runAll();
    return { run: after, ...(await assessorFor(run, after, tests, NO_EXEMPTIONS))(after) };
  }

  writeFiles(dir, { fixed: 'yes' });
  const gate = await runAndCompare();
  expect(gate.worsenings).toEqual([]);
  expect(gate.run.cases.filter(({ id }) => ids.includes(id))).toMatchObject([
    { status: 'passed' },
    { status: 'passed' },
  ]);

  writeFiles(dir, { cases: '13' });
  const { worsenings } = await runAndCompare();
  expect(worsenings).toMatchObject([{ kind: 'missing', test: { id: ids[0] } }]);

  writeFiles(dir, { cases: '123', today: '2026-03-02', fixed: 'no' });
  const nextDay = testRunnerFor(project);
  const rows = run.cases.filter(({ name }) => /row.\d/.test(name)).map(({ id }) => id);
  nextDay.recognise([...ids, `${rows[0]}0`]);
  const { cases } = await nextDay.testsIn(workspace).runAll();
  expect(cases.filter(({ id }) => ids.includes(id)).map(({ name }) => name)).toEqual([
    expect.stringMatching(/case.2/),
    expect.stringContaining('2026-03-02'),
  ]);
  expect(cases.filter(({ name }) => /row.\d/.test(name)).map(({ id }) => id)).toEqual(rows);
  expect(rows).toHaveLength(2);
}
