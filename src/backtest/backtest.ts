// Finds a repository's past bug fixes, and shows what Leash would have done with each.
import { findModelAccess } from '../agent/access.ts';
import type { Config, Loop } from '../config/config.ts';
import type { ConfigSource } from '../config/load.ts';
import { parseConfig } from '../recipes/index.ts';
import type { Report } from '../report/report.ts';
import { money, oneLine, shortSha } from '../report/text.ts';
import type { RunRequest } from '../requests/request.ts';
import { LEAST_RESERVATION_USD } from '../run/admit/admit.ts';
import type { Host } from '../run/host.ts';
import { loopFor } from '../run/plan.ts';
import { redacting, withoutSecrets } from '../run/redaction.ts';
import { superviseFor } from '../run/supervise.ts';
import { realTools, type Tools } from '../run/tools.ts';
import type { TestRunner } from '../runners/project.ts';
import { explain, LeashError, nullIfExpected } from '../system/errors.ts';
import { redactor, secretsIn } from '../system/redact.ts';
import { type CommitClass, classify, classifyBrokenSetUp } from './classify.ts';
import { toEntry } from './entry.ts';
import { type PastCommit, walkHistory } from './history.ts';
import { maintainersAgent } from './maintainers.ts';
import { OwnCheckout } from './own-checkout.ts';
import { type Replay, replay } from './replay.ts';
import { type BacktestReport, type Findings, type SetAside, toBacktestReport } from './report.ts';
import { type Candidate, splitCommit } from './split.ts';
import { PrivateStore } from './store.ts';

export interface BacktestOptions {
  /** How many bug fixes to replay. */
  fixes: number;
  /** Whether the real model and verifier take part. */
  live: boolean;
  /** The most that a live backtest may spend in all. Without it, the limit of one run. */
  usd?: number;
}

interface Plan extends Required<BacktestOptions> {
  source: ConfigSource;
  config: Config;
  loop: Loop;
  head: string;
  tools: Tools;
}

const REQUEST: RunRequest = { loop: 'fix-tests', trigger: 'manual', job: { kind: 'steps' } };
/** Older commits are no likelier to work with today's config. */
const MOST_BROKEN_IN_A_ROW = 8;
const BY_DIFF = { 'no-test-change': 'It changes no test.', 'no-source-change': 'It changes only tests.' };

/** Once it has begun, it always gives a report of the commits that it has finished, however it ended. */
export async function runBacktest(
  users: Host,
  source: ConfigSource,
  options: BacktestOptions,
  tools = realTools,
): Promise<BacktestReport> {
  const { env, signal, repository: clone } = users;
  const config = parseConfig(source);
  const loop = loopFor(config, REQUEST);
  const head = await clone.resolve('HEAD');
  if (!head) throw new LeashError('This repository has no commit yet, so there is no history to replay.');
  const plan = { ...options, usd: options.usd ?? loop.limits.usd, source, config, loop, head, tools };
  const secrets = secretsIn(env);
  const progress = redacting(users.progress, redactor(secrets));
  if (plan.live) {
    findModelAccess(env);
    progress.phase(`This backtest uses a real model. It spends at most ${money(plan.usd)} in all.`);
  }

  const found: Findings = { entries: [], setAside: [], notes: new Set(), spentUsd: 0 };
  // It runs no command. Its folder is deleted even if Leash is killed.
  const supervisor = await superviseFor(users, config, signal);
  try {
    const store = await PrivateStore.create(clone, await supervisor.tempDir('backtest'));
    const hidden = plan.live ? [clone.gitDir, clone.root] : [clone.gitDir];
    const host = {
      env,
      signal,
      progress,
      hidden,
      repository: store.repository,
      location: null,
      github: async () => null,
    };
    await new Backtest(host, store, plan, found).run();
  } catch (error) {
    found.ending = { outcome: signal.aborted ? 'stopped' : 'error', reason: explain(signal.reason ?? error) };
  } finally {
    await supervisor.close();
  }
  return withoutSecrets(toBacktestReport(found, plan), secrets);
}

class Backtest {
  private readonly own: OwnCheckout;
  private brokenInARow = 0;

  constructor(
    private readonly host: Host,
    private readonly store: PrivateStore,
    private readonly plan: Plan,
    private readonly found: Findings,
  ) {
    this.own = new OwnCheckout(host, plan.config, { timeMs: plan.loop.limits.timeMs, head: plan.head }, found.notes);
  }

  async run(): Promise<void> {
    const { host, plan, found } = this;
    host.progress.phase('Looking for bug fixes');
    try {
      for await (const past of walkHistory(this.store, plan.head, found.notes)) {
        host.signal.throwIfAborted();
        await this.lookAt(past);
        if (found.ending || found.entries.length >= plan.fixes) return;
        if (this.brokenInARow < MOST_BROKEN_IN_A_ROW) continue;
        found.notes.add(`${MOST_BROKEN_IN_A_ROW} commits in a row could not be set up, so no older one was tried.`);
        return;
      }
    } finally {
      await this.own.close();
    }
  }

  private async lookAt(past: PastCommit): Promise<void> {
    const { host, plan, found } = this;
    const { commit, subject } = past;
    const split = await splitCommit(host.repository.trees, past);
    if (split.kind !== 'candidate') {
      found.setAside.push({ commit, subject, kind: split.kind, reason: BY_DIFF[split.kind] });
      return;
    }
    if (plan.live && plan.usd - found.spentUsd < LEAST_RESERVATION_USD) return this.endForMoney();
    host.progress.phase(`${found.entries.length + 1} of ${plan.fixes}: ${shortSha(commit)} ${oneLine(subject, 80)}`);
    await this.store.startFrom(split.candidate.before, past.parent);
    const aside = await this.tryCandidate(split.candidate);
    this.brokenInARow = aside?.kind === 'cannot-set-up' ? this.brokenInARow + 1 : 0;
    if (!aside) return;
    found.setAside.push({ commit, subject, ...aside });
    host.progress.note(`Not replayed. ${oneLine(aside.reason, 300)}`);
  }

  /** Null if the commit is a bug fix. */
  private async tryCandidate(candidate: Candidate): Promise<Pick<SetAside, 'kind' | 'reason'> | null> {
    const { own, plan, host } = this;
    const startedAt = Date.now();
    let examined: Examined;
    try {
      examined = await this.examine(candidate);
    } catch (error) {
      if (!(error instanceof LeashError) || host.signal.aborted) throw error;
      return { kind: 'cannot-set-up', reason: error.message };
    }
    const { runner, commitClass, early } = examined;
    if (commitClass.kind !== 'fix') return commitClass;
    // The model's packages must not come from a checkout of the fix.
    if (!early) await own.at(candidate.before, async () => {}).catch(nullIfExpected);
    const { report } = early ?? (await this.replay(candidate, runner));
    if (plan.live && this.endsLiveBacktest(report)) return null;

    const seconds = Math.round((Date.now() - startedAt) / 100) / 10;
    const { live, loop, config } = plan;
    const entry = toEntry({
      candidate,
      report,
      fixed: commitClass.fixed,
      seconds,
      live,
      loop,
      protect: config.protect,
    });
    this.found.entries.push(entry);
    host.progress.note(entry.reason === null ? 'Proposed.' : `Not proposed. ${oneLine(entry.reason, 300)}`);
    return null;
  }

  /** A replay that costs nothing goes first, because its run of the suite then serves to class the commit too. */
  private async examine(candidate: Candidate): Promise<Examined> {
    const { own, plan, host } = this;
    const runner = await own.detect(candidate.before, plan.tools);
    if (runner.needsSetUp) host.progress.note('Setting up, or reusing the last set-up');
    const isSetUp = await own.at(candidate.before, async () => true).catch(nullIfExpected);
    if (!isSetUp) return { runner, commitClass: await classifyBrokenSetUp(own, candidate) };
    const early = plan.live ? undefined : await this.replay(candidate, runner);
    host.progress.note('Checking that the commit is a bug fix');
    return { runner, early, commitClass: await classify(own, candidate, early?.firstRun) };
  }

  private async replay(candidate: Candidate, runner: TestRunner): Promise<Replay> {
    const { host, plan, found, own } = this;
    const { note } = host.progress;
    // A run's notes speak of a fixer and a verifier, which only a live backtest has.
    const progress = { phase: note, note: plan.live ? note : () => {} };
    const inner = { ...host, progress, hidden: [...(host.hidden ?? []), await own.folder()] };
    const replayed = await replay(inner, candidate, {
      config: plan.source,
      head: plan.head,
      runner,
      packages: own.setUp,
      request: {
        ...REQUEST,
        ...(plan.live ? { budgetUsd: plan.usd - found.spentUsd } : { limits: { iterations: 1 } }),
      },
      // A connector could look the fix up.
      startAgent: async (options) =>
        plan.live
          ? plan.tools.startAgent({ ...options, connectors: {} })
          : maintainersAgent(host.repository.trees, candidate),
    });
    found.spentUsd += replayed.report.spentUsd;
    host.signal.throwIfAborted();
    return replayed;
  }

  /** A bad key or an outage would fail every bug alike, and says nothing about the model. */
  private endsLiveBacktest({ steps, reason }: Report): boolean {
    if (steps.some(({ outcome }) => outcome === 'error')) this.found.ending = { outcome: 'error', reason };
    return this.found.ending !== undefined;
  }

  private endForMoney(): void {
    const reason = `Too little was left of the ${money(this.plan.usd)} that the backtest may spend. Raise --usd for more.`;
    this.found.ending = { outcome: 'stopped', reason };
  }
}

interface Examined {
  runner: TestRunner;
  commitClass: CommitClass;
  /** The replay, if it has been made already. */
  early?: Replay;
}
