// Commands that run the tests of the working tree as it is. They need no key and write no state.
import { type CheckTriage, statusesOf, triageChecks } from '../../checks/triage.ts';
import type { Config } from '../../config/config.ts';
import type { HuntOptions } from '../../hunt/hunt.ts';
import { huntIn } from '../../hunt/in-workspace.ts';
import { reportOfHunt } from '../../hunt/report.ts';
import { createReport, type Failure, type Report } from '../../report/report.ts';
import { PreparedCheckouts } from '../../runners/prepared.ts';
import { nullIfOnlyChecks } from '../../runners/project.ts';
import type { Tests } from '../../runners/tests.ts';
import { readState } from '../../state/store.ts';
import { Checkouts } from '../../system/checkouts.ts';
import { LeashError } from '../../system/errors.ts';
import { once } from '../../system/once.ts';
import { redactor, secretsIn } from '../../system/redact.ts';
import { runSuiteAsCheck } from '../../triage/check-suite.ts';
import { findMissing } from '../../triage/missing.ts';
import { type Triage, triage } from '../../triage/triage.ts';
import { withBurnIn } from '../burn-in.ts';
import { checksWithBaseComparison, checksWithCauses, withBaseComparison, withCauses } from '../history.ts';
import type { Host } from '../host.ts';
import { conclude } from '../outcome.ts';
import { redacting, withExactIds, withoutSecrets } from '../redaction.ts';
import { superviseFor } from '../supervise.ts';
import { realTools, type Tools } from '../tools.ts';
import { commitWorkingTree, triageWhereSetUp, type WorkingTree } from './fresh-checkout.ts';

export interface WorkingTreeTriageOptions {
  reruns?: number;
  /** A revision to compare with. */
  base?: string;
  culprit?: boolean;
  confirm?: boolean;
}

async function inWorkingTree(
  host: Host,
  config: Config,
  tools: Tools,
  use: (tree: WorkingTree) => Promise<Report>,
): Promise<Report> {
  const { root } = host.repository;
  const secrets = secretsIn(host.env);
  const runner = await tools.findTestRunner(root, config);
  const supervisor = await superviseFor(host, config, host.signal);
  try {
    const workspace = await supervisor.workspace(root, 'people');
    const tests = runner.testsIn(workspace);
    const progress = redacting(host.progress, redactor(secrets));
    let checkouts: Checkouts | undefined;
    const history = once(async () => {
      checkouts = await Checkouts.open(host.repository, supervisor, config.checkout);
      return { runner, progress, checkouts, prepared: new PreparedCheckouts(checkouts, runner) };
    });
    const report = await use({ runner, workspace, tests, progress, history });
    return withoutSecrets({ ...report, notes: [...report.notes, ...(checkouts?.notes ?? [])] }, secrets);
  } finally {
    await supervisor.close();
  }
}

export async function triageWorkingTree(
  host: Host,
  config: Config,
  options: WorkingTreeTriageOptions,
  tools = realTools,
): Promise<Report> {
  const { reruns, confirm = false, culprit = false } = options;
  const asked = { base: await resolveBase(host, options.base), culprit };
  if (culprit && !(await host.repository.resolve('HEAD')))
    throw new LeashError('This repository has no commit to look back from.');
  return inWorkingTree(host, config, tools, async (at) => {
    const triageIn = (tests: Tests): Promise<Triage> =>
      triage(tests, { reruns, confirm, quarantined: [], progress: at.progress });
    const seen = await triageWhereSetUp(host.repository, config, at, triageIn).catch(nullIfOnlyChecks(config.checks));
    const { workspace } = seen ?? at;
    const own = { suite: seen?.triage ?? null, checks: await triageChecks(workspace, config.checks, at.progress) };
    const { suite: compared, checks } = await withHistory(host, { ...at, workspace }, own, asked);
    const suite = compared && (await burntIn(host, config, { ...at, workspace }, compared, asked.base));
    const failures = [...(suite?.failures ?? []), ...checks.failures];
    const { outcome, reason } = conclude({
      failures,
      ran: { suite: suite !== null, checks: checks.runs.length > 0 },
      results: [],
      eligibilities: failures.flatMap((failure) => (failure.class === 'real' ? 'eligible' : [])),
      quarantining: 0,
    });
    const notes = [...(suite?.notes ?? []), ...checks.notes];
    return createReport(outcome, reason, {
      ...(suite && { tests: suite.counts }),
      checks: statusesOf(checks),
      failures,
      notes,
    });
  });
}

async function resolveBase({ repository }: Host, base: string | undefined): Promise<string | null> {
  if (base === undefined) return null;
  const commit = await repository.resolve(base);
  if (!commit) throw new LeashError(`--base ${base} names no commit here. Fetch it first.`);
  return commit;
}

/** Edits that are not committed count as part of the change. */
async function burntIn(
  { repository }: Host,
  { burnInMs: timeMs }: Config,
  { runner, workspace, history }: WorkingTree,
  suite: Triage,
  upstream: string | null,
): Promise<Triage> {
  const head = upstream && timeMs > 0 && (await repository.resolve('HEAD'));
  if (!head) return suite;
  const context = await history();
  const tree = await commitWorkingTree(context.checkouts.trees, repository.root, head);
  const tests = runner.testsIn(workspace);
  return withBurnIn(context, repository, suite, { tests, head, tree, upstream, quarantine: [], timeMs });
}

interface Found {
  suite: Triage | null;
  checks: CheckTriage;
}

/** Earlier commits are tried only on request, or for an error that points at something missing from the machine. */
async function withHistory(
  { repository }: Host,
  at: WorkingTree,
  { suite, checks }: Found,
  asked: { base: string | null; culprit: boolean },
): Promise<Found> {
  const wanted = (failure: Failure): boolean =>
    failure.class === 'real' && (asked.culprit || findMissing(failure) !== null);
  const needsCauses = [...(suite?.failures ?? []), ...checks.failures].some(wanted);
  const head = (asked.base || needsCauses) && (await repository.resolve('HEAD'));
  if (!head) return { suite, checks };

  const context = await at.history();
  if (asked.base) {
    suite &&= await withBaseComparison(context, repository, suite, head, asked.base, at.runner.testsIn(at.workspace));
    checks = await checksWithBaseComparison(context, repository, checks, head, asked.base);
  }
  if (!needsCauses) return { suite, checks };
  const { greens } = await readState(repository.withoutRetries()).catch(() => ({ greens: [] }));
  const branch = await repository.currentBranch();
  const lastGreen = greens.find(({ targetBranch }) => targetBranch === branch) ?? null;
  const search = { head, lastGreen, workspace: at.workspace, wanted };
  return {
    suite: suite && (await withCauses(context, repository, suite, search)),
    checks: await checksWithCauses(context, repository, checks, search),
  };
}

export function huntWorkingTree(
  host: Host,
  config: Config,
  limits: Pick<HuntOptions, 'runs' | 'timeMs'>,
  tools = realTools,
): Promise<Report> {
  return inWorkingTree(host, config, tools, async ({ runner, workspace, progress }) =>
    reportOfHunt(await huntIn(runner, workspace, { ...limits, progress })),
  );
}

/** The suite as a check. Unreadable state is an error: without the quarantine, nobody knows what is excused. */
export async function testWorkingTree(host: Host, config: Config, tools = realTools): Promise<Report> {
  const quarantine = withExactIds((await readState(host.repository)).quarantine, secretsIn(host.env));
  return inWorkingTree(host, config, tools, ({ runner, tests, progress }) => {
    runner.recognise(quarantine.flatMap(({ id }) => id ?? []));
    return runSuiteAsCheck(tests, { quarantined: quarantine, progress });
  });
}
