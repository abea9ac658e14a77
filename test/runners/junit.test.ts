import { readFileSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { countsOf } from '../../src/triage/cases.ts';
import type { Files } from '../support/machine.ts';
import { AWKWARD } from './contract.ts';
import { named, statuses, useProject } from './rig.ts';

const PASSED = '<testsuite><testcase name="a"/></testsuite>';

/** A suite whose command copies the files in `samples` to where its reports are expected. */
function reporting(files: Files, command = 'cp samples/* .') {
  return useProject(files, { suites: [{ command, report: ['*.xml'], parallel: true }] });
}

test.each<[string, string, object]>([
  [
    'nested suites under wrong counts',
    '<testsuites tests="0"><testsuite tests="9"><testsuite><testcase name="a" time="-1"/></testsuite></testsuite></testsuites>',
    { a: 'passed' },
  ],
  [
    'several results in one case',
    '<testsuite><testcase name="a" status="run"><error/><failure/><skipped/></testcase><testcase name="b"><skipped/></testcase></testsuite>',
    { a: 'failed', b: 'skipped' },
  ],
  [
    'retries',
    '<testsuite><testcase name="a"><flakyFailure/></testcase><testcase name="b"><failure/><rerunFailure/></testcase></testsuite>',
    { a: 'retried', b: 'failed' },
  ],
  ['a disabled case', '<testsuite><testcase name="a" status="disabled"/></testsuite>', { a: 'skipped' }],
  [
    'an error beside the cases',
    '<testsuite name="db"><testcase name="a"/><error message="no connection"/></testsuite>',
    { a: 'passed', db: 'failed' },
  ],
  ['a case without a name', '<testsuite name="all"><testcase/></testsuite>', { all: 'passed' }],
  [
    'a BOM, CRLF, entities and CDATA',
    '\uFEFF<?xml version="1.0"?>\r\n<testsuite>\r\n<testcase name="&lt;&quot;&#x1F9FE;"><system-out><![CDATA[<failure/>]]></system-out></testcase></testsuite>',
    { '<"🧾': 'passed' },
  ],
])('reads %s', async (_, xml, expected) => {
  const { tests, changes } = await reporting({ 'samples/report.xml': xml });
  expect(statuses(await tests.runAll())).toEqual(expected);
  expect(changes()).toBe('');
});

test.each([
  ['cut short', '<testsuite><testcase name="a"/>'],
  ['with a raw < in an attribute', '<testsuite><testcase name="a<b"/></testsuite>'],
  ['of another kind', '<project/>'],
  ['without cases', '<testsuites tests="3"/>'],
  ['that is empty', ''],
])('names a report %s', async (_, xml) => {
  const { tests } = await reporting({ 'samples/report.xml': xml });
  expect(await tests.runAll()).toMatchObject({ cases: [], problems: [expect.stringContaining('report.xml')] });
});

test('an error directly under a suite is not counted as a case, and with no case at all it names the report', async () => {
  const error = '<error message="no connection"/>';
  const cases = '<testcase name="a"/><testcase name="" classname="Db"><error/></testcase>';
  const beside = await reporting({ 'samples/report.xml': `<testsuite>${cases}${error}</testsuite>` });
  expect(countsOf(await beside.tests.runAll())).toEqual({ passed: 1, failed: 1, skipped: 0 });

  const alone = await reporting({ 'samples/report.xml': `<testsuite>${error}</testsuite>` });
  expect(await alone.tests.runAll()).toMatchObject({
    cases: [],
    problems: ['No test cases in report.xml.\nno connection'],
  });
});

test('neither reads nor deletes a report from before the run', async () => {
  const { tests, changes } = await reporting({ 'old.xml': PASSED }, 'true');
  expect(await tests.runAll()).toMatchObject({ cases: [], problems: [expect.stringContaining('`tests.report`')] });
  expect(changes()).toBe('');
});

test('refuses a report over the size limit', async () => {
  const { dir, tests } = await reporting({ huge: PASSED }, 'mv huge report.xml');
  truncateSync(join(dir, 'huge'), 2 ** 30);
  expect((await tests.runAll()).problems).toEqual([expect.stringMatching(/report.xml goes over the limit of 128 MB/)]);
});

test('reads 100,000 cases', async () => {
  const cases = Array.from({ length: 100_000 }, (_, n) => `<testcase name="t${n}"/>`).join('\n');
  const { tests } = await reporting({ 'samples/report.xml': `<testsuite>${cases}</testsuite>` });
  expect(new Set((await tests.runAll()).cases.map(({ id }) => id)).size).toBe(100_000);
});

test('without `one`, a rerun is a run of the suite', async () => {
  const xml =
    '<testsuite><testcase name="a"/><testcase name="b"><failure message="short">long</failure></testcase></testsuite>';
  const { tests } = await reporting({ 'samples/report.xml': xml }, 'cp samples/* .; exit 1');
  const run = await tests.runAll();
  expect(tests.traitsOf(named(run, 'a'))).toMatchObject({ parallel: false, selectsOne: false, orders: false });
  expect(await tests.runAlone(named(run, 'a'))).toEqual({ result: 'pass', message: '' });
  expect(await tests.runAlone(named(run, 'b'))).toEqual({ result: 'fail', message: 'short\nlong' });
});

test('`one` gets each value as text, in one argument', async () => {
  const name = `${AWKWARD} {file}`;
  const files = {
    'run.sh': '#!/bin/sh\nprintf "%s\\n" "$@" >args; sed "s|HERE|$PWD|" sample >report.xml',
    sample: `<testsuite><testcase classname="Cart" file="HERE/t/cart.t" name="${name.replaceAll('"', '&quot;')}"/></testsuite>`,
  };
  const suites = [
    { command: './run.sh', report: ['report.xml'], one: ['./run.sh', '{file}', '--only={classname}:{name}'] },
  ];
  const { dir, tests } = await useProject(files, { suites });
  expect((await tests.runAlone(named(await tests.runAll(), name))).result).toBe('pass');
  expect(readFileSync(join(dir, 'args'), 'utf8')).toBe(`t/cart.t\n--only=Cart:${name}\n`);
});

test("the Maven preset reads Surefire's reports and selects a row by its method", async () => {
  const source = 'cart/src/test/java/shop/CartTest.java';
  const { dir, tests } = await useProject({
    'pom.xml': '<project/>',
    [source]: '',
    mvnw: '#!/bin/sh\necho "$@" >args; mkdir -p cart/target/surefire-reports; cp samples/* cart/target/surefire-reports; exit 1',
    'samples/TEST-outer.xml': '<testsuite tests="0"/>',
    'samples/TEST-inner.xml': `<testsuite tests="0">
      <testcase classname="shop.CartTest$Tax" name="adds(int)[2]"><failure>expected 120</failure></testcase>
      <testcase classname="shop.DbTest" name=""><error message="no connection"/></testcase>
    </testsuite>`,
  });
  const run = await tests.runAll();
  expect(run.cases).toMatchObject([
    { name: 'adds(int)[2]', kind: 'test', file: source },
    { name: 'shop.DbTest', kind: 'file', message: 'no connection' },
  ]);
  expect(await tests.runAlone(named(run, 'adds(int)[2]'))).toEqual({ result: 'fail', message: 'expected 120' });
  expect(readFileSync(join(dir, 'args'), 'utf8')).toBe(
    '-B test -Dtest=shop.CartTest$Tax#adds -Dsurefire.failIfNoSpecifiedTests=false\n',
  );
});

test('a Maven compile error is a failure of the build, which passes once its tests do', async () => {
  const error = 'src/main/java/shop/Cart.java:[3,40] cannot find symbol';
  const detail = '  symbol:   variable c';
  const { dir, tests } = await useProject({
    'pom.xml': '<project/>',
    mvnw: `#!/bin/sh
if [ -e broken ]; then for tag in '' '[ERROR] '; do echo "[ERROR] $PWD/${error}\n$tag${detail}"; done; exit 1; fi
mkdir -p target/surefire-reports; echo '${PASSED}' >target/surefire-reports/TEST-a.xml`,
    broken: '',
  });
  const run = await tests.runAll();
  expect(run).toMatchObject({
    cases: [{ name: 'the build', kind: 'file', message: `${error}\n${detail}` }],
    problems: [],
  });
  expect((await tests.runAlone(run.cases[0])).result).toBe('fail');
  rmSync(join(dir, 'broken'));
  expect((await tests.runAlone(run.cases[0])).result).toBe('pass');
});

test("javac's own errors are a failure of the build, unless a failed test may have printed them", async () => {
  const error = 'src/Cart.java:2: error: cannot find symbol\n  return c;\n         ^\n  symbol:   variable c';
  const command = 'cat said; cp samples/* .; exit 1';
  const said = `${error}\n1 error\n`;
  const broken = await reporting({ said }, command);
  expect(await broken.tests.runAll()).toMatchObject({ cases: [{ name: 'the build', message: error }], problems: [] });

  const xml = '<testsuite><testcase name="a"><failure/></testcase></testsuite>';
  const failing = await reporting({ said, 'samples/report.xml': xml }, command);
  expect(statuses(await failing.tests.runAll())).toEqual({ a: 'failed' });
});
