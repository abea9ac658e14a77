// What triage adds to a node:test suite of 400 tests in 20 files.
import type { Report } from '../../src/report/report.ts';
import type { Files } from '../../test/support/machine.ts';
import { config } from '../../test/support/projects.ts';
import type { World } from '../../test/support/world.ts';
import { check, inWorld, ratioRow, sideBySide, start, timed } from './measure.ts';

const FILES = 20;
const TESTS_IN_FILE = 20;
// Every file spends this long on the processor when it is loaded, as on imports and fixtures, and then on each test.
const LOAD_MS = 100;
const TEST_MS = 5;
const FAILURES = 8;

// Stand-ins that keep the processor busy for about as long as these tools take on a small project.
const busyFor = (ms: number) => `node -e 'while (performance.now() < ${ms});'`;
const CHECKS = { lint: busyFor(3000), format: busyFor(1000), types: busyFor(3000) };

const upTo = (length: number) => Array.from({ length }, (_, index) => index);
const fileOf = (file: number) => `test/part-${file}.test.js`;
const nameOf = (file: number, test: number) => `part ${file} case ${test}`;

function project(fails: (file: number, test: number) => boolean, yaml = ''): Files {
  const source = (file: number) => [
    "import assert from 'node:assert/strict';",
    "import { test } from 'node:test';",
    'const work = (ms) => { for (const end = performance.now() + ms; performance.now() < end; ); };',
    `work(${LOAD_MS});`,
    ...upTo(TESTS_IN_FILE).map(
      (test) =>
        `test('${nameOf(file, test)}', () => { work(${TEST_MS}); assert.ok(${!fails(file, test)}, 'The database is down'); });`,
    ),
  ];
  return {
    ...Object.fromEntries(upTo(FILES).map((file) => [fileOf(file), source(file).join('\n')])),
    // One file at a time, so that the suite takes as long on any number of cores.
    'package.json': '{ "type": "module", "scripts": { "test": "node --test --test-concurrency=1" } }',
    ...config(yaml),
  };
}

const bare =
  (world: World, exitCode: number, ...more: string[]) =>
  async () => {
    const { ms, result } = await timed(
      start(world, 'sh', ['-c', ['node --test --test-concurrency=1', ...more].join('\n')]),
    );
    check(result.exitCode === exitCode, `the suite to exit with ${exitCode}`, result.stdout);
    return ms;
  };

const triage = (world: World, real: number) => async () => {
  const { ms, result } = await timed(world.start(['triage', '--json']));
  const { tests, failures, reason }: Report = JSON.parse(result.stdout);
  const isRight =
    tests.passed === FILES * TESTS_IN_FILE - real && failures.filter((each) => each.class === 'real').length === real;
  check(isRight, `${real} real failures`, reason);
  return ms;
};

export const green = () =>
  inWorld({ files: project(() => false) }, async (world) => {
    const [ms, baseMs] = await sideBySide(triage(world, 0), bare(world, 0));
    return [ratioRow('triage of a green suite', 'the bare suite', ms, baseMs, 1.1)];
  });

/** Through `leash triage`, and through `leash run`, which also makes a checkout and writes the state. */
export function greenWithChecks() {
  const checks = Object.entries(CHECKS).map(([name, run]) => ({ name, run }));
  return inWorld({ files: project(() => false, `checks: ${JSON.stringify(checks)}`) }, async (world) => {
    const leash = (command: string) => async () => {
      const { ms, result } = await timed(world.start([command, '--json']));
      const report: Report = JSON.parse(result.stdout);
      check(report.outcome === 'clean' && report.checks.length === checks.length, 'green checks', report);
      return ms;
    };
    const allBare = bare(world, 0, ...Object.values(CHECKS));
    const [triageMs, runMs, baseMs] = await sideBySide(leash('triage'), leash('run'), allBare);
    const against = 'the suite and the checks, bare';
    return [
      ratioRow(`triage of a green suite with ${checks.length} checks`, against, triageMs, baseMs, 1.1),
      ratioRow('a whole green run with those checks', against, runMs, baseMs, 1.1),
    ];
  });
}

export function someFailures() {
  const fails = (file: number, test: number) => file < FAILURES && test === 0;
  const rerunsOf = (files: number[]) =>
    files
      .flatMap((file) => upTo(3).map(() => `node --test --test-name-pattern='^${nameOf(file, 0)}$' ${fileOf(file)}`))
      .join('; ');
  const lane = (parity: number) => rerunsOf(upTo(FAILURES).filter((file) => file % 2 === parity));
  const against = 'the suite plus three serial reruns each';
  return inWorld({ files: project(fails) }, (serial) =>
    inWorld({ files: project(fails, 'tests: { parallel: true }') }, async (parallel) => {
      const [serialMs, parallelMs, baseMs, floorMs] = await sideBySide(
        triage(serial, FAILURES),
        triage(parallel, FAILURES),
        bare(serial, 1, rerunsOf(upTo(FAILURES))),
        // The least that two cores allow: the same reruns in two lanes, with no Leash.
        bare(serial, 1, `(${lane(0)}) &`, lane(1), 'wait $!'),
      );
      const row = ratioRow('the same with `tests.parallel`', against, parallelMs, baseMs);
      return [
        ratioRow(`triage of ${FAILURES} failures`, against, serialMs, baseMs, 1.1),
        { ...row, measured: `${row.measured}; a shell with two lanes takes ${(floorMs / baseMs).toFixed(2)}x` },
      ];
    }),
  );
}

export const massFailure = () =>
  inWorld({ files: project(() => true) }, async (world) => {
    const [ms, baseMs] = await sideBySide(triage(world, FILES * TESTS_IN_FILE), bare(world, 1));
    return [ratioRow('triage of 400 failures with one cause', 'the bare suite', ms, baseMs, 5)];
  });
