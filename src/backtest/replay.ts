// One past bug, taken through admit, work and publish as `leash run` would take it, but in the private store.
import { hostname } from 'node:os';
import type { ConfigSource } from '../config/load.ts';
import { createReport, type Report } from '../report/report.ts';
import type { RunRequest } from '../requests/request.ts';
import { admit } from '../run/admit/admit.ts';
import type { Host } from '../run/host.ts';
import { publish } from '../run/publish/publish.ts';
import type { Tools } from '../run/tools.ts';
import { work } from '../run/work/work.ts';
import type { TestRunner } from '../runners/project.ts';
import { copyingPackages, type SetUpRecord } from '../runners/set-up-reuse.ts';
import type { TestRun } from '../runners/tests.ts';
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
  /** The first run of the suite, as the runner reported it. Absent if the replay did not get that far. */
  firstRun?: TestRun;
}

const NAMED_BY_CONFIG = /^\.claude\/(skills|commands|agents)\//;

export async function replay(host: Host, { before }: Candidate, options: ReplayOptions): Promise<Replay> {
  const { trees } = host.repository;
  const trusted = { config: options.config, commit: await withSkillsOf(trees, options.head, before) };
  const request = { ...options.request, branch: BRANCH, sha: before };
  const admitted = await admit(host, trusted, request, { where: hostname(), process: thisProcess(), queueMs: 0 });
  if ('refused' in admitted) return { report: createReport('skipped', admitted.refused) };

  let firstRun: TestRun | undefined;
  const runner = watchingSuite(startingFrom(trees, options, before), (run) => {
    firstRun ??= run;
  });
  const ticket = { ...admitted, isCauseKnown: true };
  const tools = { startAgent: options.startAgent, findTestRunner: async () => runner };
  const result = await work(host, ticket, { transcript: () => {}, tools });
  if (result.patches.length === 0) return { report: result.report, firstRun };
  // Publishing holds a patch to the rules again. It would announce a push, which goes no further than the store.
  const quiet = { ...host, progress: { phase: () => {}, note: () => {} } };
  return { report: await publish(quiet, ticket, result), firstRun };
}

/** Today's skills, with the CLAUDE.md of that time. Today's could tell the agent how the bug was fixed. */
async function withSkillsOf(trees: Trees, head: string, before: string): Promise<string> {
  const paths = (await trees.paths(head)).filter((path) => NAMED_BY_CONFIG.test(path));
  return paths.length > 0 ? trees.commit(await trees.restore(before, head, paths), [before], 'Add the skills') : before;
}

/** A run's first set-up is that of its base. The run copies the later ones from there by itself. */
function startingFrom(trees: Trees, { runner, packages }: ReplayOptions, base: string): TestRunner {
  let unused = packages;
  return {
    ...runner,
    async setUp(workspace, reuse) {
      const from = unused;
      unused = null;
      return runner.setUp(workspace, from ? await copyingPackages(trees, from, base, workspace.dir) : reuse);
    },
  };
}

function watchingSuite(runner: TestRunner, see: (run: TestRun) => void): TestRunner {
  return {
    ...runner,
    testsIn(workspace) {
      const tests = runner.testsIn(workspace);
      const runAll = async (): Promise<TestRun> => {
        const run = await tests.runAll();
        see(run);
        return run;
      };
      return { ...tests, runAll };
    },
  };
}
