// One past bug, taken through admit, work and publish as `leash run` would take it, but in the private store.
import { hostname } from 'node:os';
import type { ConfigSource } from '../config/load.ts';
import { createReport, type Report } from '../report/report.ts';
import type { RunRequest } from '../requests/request.ts';
import { admit } from '../run/admit/admit.ts';
import type { Host } from '../run/host.ts';
import { publish } from '../run/publish/publish.ts';
import type { Ticket, WorkResult } from '../run/ticket.ts';
import type { Tools } from '../run/tools.ts';
import { work } from '../run/work/work.ts';
import type { TestRunner } from '../runners/project.ts';
import { copyingPackages, type SetUpRecord } from '../runners/set-up-reuse.ts';
import type { TestRun } from '../runners/tests.ts';
import { explain } from '../system/errors.ts';
import { thisProcess } from '../system/liveness.ts';
import type { Trees } from '../system/trees.ts';
import type { Candidate } from './split.ts';
import { BRANCH } from './store.ts';

export interface ReplayOptions {
  config: ConfigSource;
  /** The commit whose skills the config may name. */
  head: string;
  request: RunRequest;
  runner: TestRunner;
  /** A set-up whose installed packages may be copied. */
  packages: SetUpRecord | null;
  startAgent: Tools['startAgent'];
}

export interface Replay {
  report: Report;
  /** The ids of the tests and checks that its patches fix. */
  fixedIds: string[];
  /** The first run of the suite, as the runner reported it. Absent if the replay did not get that far. */
  firstRun?: TestRun;
}

const NAMED_BY_CONFIG = /^\.claude\/(skills|commands|agents)\//;

/** A fault of Leash's own is the replay's outcome, and never a reason to set the commit aside. */
export function replay(host: Host, candidate: Candidate, options: ReplayOptions): Promise<Replay> {
  return admitAndRun(host, candidate, options).catch((error: unknown) => ({
    report: createReport('error', explain(error)),
    fixedIds: [],
  }));
}

async function admitAndRun(host: Host, { before }: Candidate, options: ReplayOptions): Promise<Replay> {
  const trusted = { config: options.config, commit: await withSkillsOf(host.repository.trees, options.head, before) };
  const request = { ...options.request, branch: BRANCH, sha: before };
  const admitted = await admit(host, trusted, request, { where: hostname(), process: thisProcess(), queueMs: 0 });
  if ('refused' in admitted) return { report: createReport('skipped', admitted.refused), fixedIds: [] };

  const ticket = { ...admitted, needsNoCulprit: true };
  const { result, firstRun } = await watchedWork(host, ticket, options);
  const fixedIds = result.patches.flatMap(({ change }) => change.targets.map(({ id }) => id));
  // Publishing holds a patch to the rules again. It would announce a push, which goes no further than the store.
  const quiet = { ...host, progress: { phase: () => {}, note: () => {} } };
  const report = result.patches.length > 0 ? await publish(quiet, ticket, result) : result.report;
  return { report, fixedIds, firstRun };
}

/** The work phase, with a runner that copies the first set-up's packages and remembers the first run of the suite. */
async function watchedWork(
  host: Host,
  ticket: Ticket,
  options: ReplayOptions,
): Promise<{ result: WorkResult; firstRun?: TestRun }> {
  const { runner, packages, startAgent } = options;
  let isBaseSetUp = false;
  let firstRun: TestRun | undefined;
  const watched: TestRunner = {
    ...runner,
    // A run's first set-up is that of its base, from which it copies the later ones by itself.
    async setUp(workspace, reuse) {
      const from = isBaseSetUp ? null : packages;
      const copying = from && (await copyingPackages(host.repository.trees, from, ticket.commit, workspace.dir));
      const setUp = await runner.setUp(workspace, copying ?? reuse);
      isBaseSetUp = true;
      return setUp;
    },
    testsIn(workspace) {
      const tests = runner.testsIn(workspace);
      const runAll = async (): Promise<TestRun> => {
        const run = await tests.runAll();
        firstRun ??= run;
        return run;
      };
      return { ...tests, runAll };
    },
  };
  const tools = { startAgent, findTestRunner: async () => watched };
  const result = await work(host, ticket, { transcript: () => {}, tools });
  // A short cut that fails says nothing about the commit.
  const hasCopyFailed = packages !== null && !isBaseSetUp && result.report.outcome === 'error';
  return hasCopyFailed ? watchedWork(host, ticket, { ...options, packages: null }) : { result, firstRun };
}

/** Today's skills, with the CLAUDE.md of that time. Today's could tell the agent how the bug was fixed. */
async function withSkillsOf(trees: Trees, head: string, before: string): Promise<string> {
  const paths = (await trees.paths(head)).filter((path) => NAMED_BY_CONFIG.test(path));
  return paths.length > 0 ? trees.commit(await trees.restore(before, head, paths), [before], 'Add the skills') : before;
}
