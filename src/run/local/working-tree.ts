// Commands that run the tests of the working tree as it is. They need no key and write no state.
import type { Config } from '../../config/config.ts';
import { createReport, type Report } from '../../report/report.ts';
import { detectProject, type TestRunner, testRunnerFor } from '../../runners/project.ts';
import type { Tests } from '../../runners/tests.ts';
import { readState } from '../../state/store.ts';
import { Checkouts } from '../../system/checkouts.ts';
import { LeashError } from '../../system/errors.ts';
import { redactor, secretsIn } from '../../system/redact.ts';
import type { Supervisor } from '../../system/supervisor.ts';
import { checkSuite } from '../../triage/check-suite.ts';
import { type Triage, triage } from '../../triage/triage.ts';
import { withBaseComparison, withCulprits } from '../history.ts';
import type { Host } from '../host.ts';
import { conclude } from '../outcome.ts';
import { redacting, withExactIds, withoutSecrets } from '../redaction.ts';
import { superviseFor } from '../supervise.ts';

export interface WorkingTreeTriageOptions {
  reruns?: number;
  /** A revision to compare with. */
  base?: string;
  culprit?: boolean;
  confirm?: boolean;
}

interface EarlierCommits {
  head: string;
  base: string | null;
  culprit: boolean;
}

interface WorkingTree {
  supervisor: Supervisor;
  runner: TestRunner;
  tests: Tests;
  progress: Host['progress'];
}

async function inWorkingTree(host: Host, config: Config, use: (tree: WorkingTree) => Promise<Report>): Promise<Report> {
  const { root } = host.repository;
  const secrets = secretsIn(host.env);
  const runner = testRunnerFor(await detectProject(root, config));
  const supervisor = await superviseFor(host, config, host.signal);
  try {
    const tests = runner.testsIn(await supervisor.workspace(root, 'people'));
    const progress = redacting(host.progress, redactor(secrets));
    return withoutSecrets(await use({ supervisor, runner, tests, progress }), secrets);
  } finally {
    await supervisor.close();
  }
}

export async function triageWorkingTree(
  host: Host,
  config: Config,
  options: WorkingTreeTriageOptions,
): Promise<Report> {
  const { reruns, confirm = false } = options;
  const earlier = await earlierCommitsFor(host, options);
  return inWorkingTree(host, config, async (at) => {
    const own = await triage(at.tests, { reruns, confirm, quarantined: [], progress: at.progress });
    const { failures, counts, notes } = earlier ? await compareWithHistory(host, config, at, own, earlier) : own;
    const { outcome, reason } = conclude({
      failures,
      results: [],
      eligibilities: failures.flatMap((failure) => (failure.class === 'real' ? 'eligible' : [])),
      quarantining: 0,
    });
    return createReport(outcome, reason, { tests: counts, failures, notes });
  });
}

/** Null if only the working tree is asked about. */
async function earlierCommitsFor(
  { repository }: Host,
  { base, culprit = false }: WorkingTreeTriageOptions,
): Promise<EarlierCommits | null> {
  if (base === undefined && !culprit) return null;
  const commit = base === undefined ? null : await repository.resolve(base);
  if (base !== undefined && !commit) throw new LeashError(`--base ${base} names no commit here. Fetch it first.`);
  const head = await repository.resolve('HEAD');
  if (!head) throw new LeashError('This repository has no commit to look back from.');
  return { head, base: commit, culprit };
}

async function compareWithHistory(
  { repository }: Host,
  config: Config,
  at: WorkingTree,
  own: Triage,
  { head, base, culprit }: EarlierCommits,
): Promise<Triage> {
  const checkouts = await Checkouts.open(repository, at.supervisor, config.checkout);
  const context = { ...at, checkouts };
  const withNotes = (found: Triage): Triage => ({ ...found, notes: [...found.notes, ...checkouts.notes] });
  const compared = base ? await withBaseComparison(context, repository, own, head, base) : own;
  if (!culprit) return withNotes(compared);
  const { greens } = await readState(repository).catch(() => ({ greens: [] }));
  const branch = await repository.currentBranch();
  const lastGreen = greens.find(({ targetBranch }) => targetBranch === branch)?.commit ?? null;
  return withNotes(await withCulprits(context, repository, compared, { head, lastGreen, wanted: () => true }));
}

/** The suite as a check. Unreadable state is an error: without the quarantine, nobody knows what is excused. */
export async function testWorkingTree(host: Host, config: Config): Promise<Report> {
  const quarantine = withExactIds((await readState(host.repository)).quarantine, secretsIn(host.env));
  return inWorkingTree(host, config, ({ runner, tests, progress }) => {
    runner.recognise(quarantine.flatMap(({ id }) => id ?? []));
    return checkSuite(tests, { quarantined: quarantine, progress });
  });
}
