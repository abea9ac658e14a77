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
import type { Host } from '../host.ts';
import { conclude } from '../outcome.ts';
import { redacting, withExactIds, withoutSecrets } from '../secrecy.ts';
import { superviseFor } from '../supervise.ts';
import { againstBase, withCulprits } from '../survey.ts';

export interface TriageHereOptions {
  reruns?: number;
  /** A revision to compare with. */
  base?: string;
  culprit?: boolean;
  confirm?: boolean;
}

interface Past {
  head: string;
  base: string | null;
  culprit: boolean;
}

interface Here {
  supervisor: Supervisor;
  runner: TestRunner;
  tests: Tests;
  progress: Host['progress'];
}

async function here(host: Host, config: Config, use: (here: Here) => Promise<Report>): Promise<Report> {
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

export async function triageHere(host: Host, config: Config, options: TriageHereOptions): Promise<Report> {
  const { reruns, confirm = false } = options;
  const past = await pastFor(host, options);
  return here(host, config, async (at) => {
    const own = await triage(at.tests, { reruns, confirm, quarantined: [], progress: at.progress });
    const { failures, counts, notes } = past ? await lookBack(host, at, own, past) : own;
    const { outcome, reason } = conclude({
      failures,
      results: [],
      standing: () => 'fresh',
      answersForTests: true,
      quarantining: 0,
    });
    return createReport(outcome, reason, { tests: counts, failures, notes });
  });
}

/** Null if only the working tree is asked about. */
async function pastFor({ repository }: Host, { base, culprit = false }: TriageHereOptions): Promise<Past | null> {
  if (base === undefined && !culprit) return null;
  const commit = base === undefined ? null : await repository.resolve(base);
  if (base !== undefined && !commit) throw new LeashError(`--base ${base} names no commit here. Fetch it first.`);
  const head = await repository.resolve('HEAD');
  if (!head) throw new LeashError('This repository has no commit to look back from.');
  return { head, base: commit, culprit };
}

async function lookBack(
  { repository, env }: Host,
  at: Here,
  own: Triage,
  { head, base, culprit }: Past,
): Promise<Triage> {
  const bench = { ...at, checkouts: await Checkouts.open(repository.gitDir, at.supervisor, env) };
  const compared = base ? await againstBase(bench, repository, own, head, base) : own;
  if (!culprit) return compared;
  const { greens } = await readState(repository).catch(() => ({ greens: [] }));
  const branch = await repository.currentBranch();
  const lastGreen = greens.find(({ target }) => target === branch)?.commit ?? null;
  return withCulprits(bench, repository, compared, { head, lastGreen, wanted: () => true });
}

/** The suite as a check. Unreadable state is an error: without the quarantine, nobody knows what is excused. */
export async function testHere(host: Host, config: Config): Promise<Report> {
  const quarantine = withExactIds((await readState(host.repository)).quarantine, secretsIn(host.env));
  return here(host, config, ({ tests, progress }) => checkSuite(tests, { quarantined: quarantine, progress }));
}
