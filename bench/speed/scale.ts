// Large reports, old state and loud tests. Memory is the peak of the largest Node process: Leash or the runner.
import { DAY, HOUR } from '../../src/config/duration.ts';
import { recordEvent } from '../../src/run/admit/refusals.ts';
import { settle } from '../../src/state/ledger.ts';
import { prune } from '../../src/state/prune.ts';
import { emptyState } from '../../src/state/state.ts';
import { config, maths } from '../../test/support/projects.ts';
import type { World } from '../../test/support/world.ts';
import { check, inWorld, leashWithPeak, MOST_MB, type Row, ratioRow, sideBySide } from './measure.ts';

const TESTS = 100_000;
const RUNS = (365 * DAY) / HOUR;

type Trial = () => Promise<{ ms: number; peakMb: number }>;

async function againstTenth(work: string, whole: Trial, tenth: Trial): Promise<Row[]> {
  let peak = 0;
  const time = (trial: Trial) => async () => {
    const { ms, peakMb } = await trial();
    peak = Math.max(peak, peakMb);
    return ms;
  };
  const [ms, baseMs] = await sideBySide(time(whole), time(tenth));
  const { measured, target, met, ...row } = ratioRow(work, 'a tenth of that', ms, baseMs, 12);
  return [
    {
      ...row,
      measured: `${measured}, ${peak.toFixed(0)} MB`,
      target: `${target}, under ${MOST_MB} MB`,
      met: met && peak < MOST_MB,
    },
  ];
}

const triageOf = (world: World, passed: number) => async () => {
  const run = await leashWithPeak(world, ['triage']);
  check(run.report.outcome === 'clean' && run.report.tests.passed === passed, `${passed} passes`, run.report);
  return run;
};

/** The suite only copies a report, so that all the time is Leash's. */
function reportOf(tests: number) {
  const cases = Array.from(
    { length: tests },
    (_, at) =>
      `<testcase classname="shop.Part${Math.floor(at / 50)}Test" name="adds the tax to order number ${at}" time="0.01"/>`,
  );
  const yaml = 'tests: { runner: junit, command: cp saved.txt report.xml, report: report.xml }';
  return { files: { 'saved.txt': `<testsuite name="shop">\n${cases.join('\n')}\n</testsuite>`, ...config(yaml) } };
}

export const largeReport = () =>
  inWorld(reportOf(TESTS), (whole) =>
    inWorld(reportOf(TESTS / 10), (tenth) =>
      againstTenth('triage of a report of 100,000 tests', triageOf(whole, TESTS), triageOf(tenth, TESTS / 10)),
    ),
  );

/** What the state code keeps of hourly runs that each answer an event and spend a cent. */
function stateAfter(runs: number) {
  const state = emptyState();
  const end = Date.now();
  for (let run = 0; run < runs; run++) {
    const now = new Date(end - (runs - run) * HOUR);
    const at = now.toISOString();
    const common = { runId: `run-${run}`, loop: 'fix-tests', targetBranch: 'main', trigger: 'schedule' } as const;
    recordEvent(state, { loop: common.loop, trigger: common.trigger, key: `event-${run}`, due: { at } }, now);
    state.leases.push({
      ...common,
      fixes: [],
      where: 'bench',
      process: null,
      startedAt: at,
      expiresAt: at,
      reservedUsd: 5,
    });
    settle(state, { ...common, at, outcome: 'proposed', reason: 'Fixed 1 failure.', spentUsd: 0.01, vanished: false });
    prune(state, now);
  }
  return state;
}

function runAfter(world: World, runs: number): Trial {
  world.editState(() => JSON.stringify(stateAfter(runs)));
  return async () => {
    const run = await leashWithPeak(world, ['run']);
    check(run.report.outcome === 'clean', 'a green run', run.report);
    return run;
  };
}

export const oldState = () =>
  inWorld({ files: maths() }, (whole) =>
    inWorld({ files: maths() }, (tenth) =>
      againstTenth('a green run after a year of hourly runs', runAfter(whole, RUNS), runAfter(tenth, RUNS / 10)),
    ),
  );

const LOUD = `const { once } = require('node:events');
it('prints a gigabyte', async function () {
  this.timeout?.(0);
  const lines = 'a line of what this test prints\\n'.repeat(2 ** 15);
  for (let megabyte = 0; megabyte < 1024; megabyte++) {
    if (!process.stdout.write(lines)) await once(process.stdout, 'drain');
  }
});
`;

const LOUD_FILES = { mocha: LOUD, node: `const { it } = require('node:test');\n${LOUD}` };

export async function gigabyte(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [runner, source] of Object.entries(LOUD_FILES)) {
    const files = { 'test/loud.js': source, ...config(`tests: { runner: ${runner} }`) };
    const { peakMb } = await inWorld({ files }, (world) => triageOf(world, 1)());
    const [measured, target] = [`${peakMb.toFixed(0)} MB`, `under ${MOST_MB} MB`];
    rows.push({
      work: `a test that prints a gigabyte (${runner})`,
      against: '',
      measured,
      target,
      met: peakMb < MOST_MB,
    });
  }
  return rows;
}
