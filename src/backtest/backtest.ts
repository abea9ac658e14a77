// Finds a repository's past bug fixes, and shows what Leash would have done with each.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { findModelAccess } from '../agent/access.ts';
import type { Config, Loop } from '../config/config.ts';
import type { ConfigSource } from '../config/load.ts';
import { parseConfig } from '../recipes/index.ts';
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
import { isInside } from '../system/folders.ts';
import { redactor, secretsIn } from '../system/redact.ts';
import { type BugFix, classify, classifyAgain, classifyBrokenSetUp, requireWorkingSuite } from './classify.ts';
import { withOnlyFixStep, withoutSandbox } from './config.ts';
import { type EntrySource, stopOf, toEntry } from './entry.ts';
import { type PastCommit, walkHistory } from './history.ts';
import { maintainersAgent } from './maintainers.ts';
import { OwnCheckout } from './own-checkout.ts';
import { type Replay, replay } from './replay.ts';
import { type BacktestReport, type ResultsSoFar, type SetAside, toBacktestReport } from './report.ts';
import { type Candidate, splitInHistory } from './split.ts';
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

type Aside = Pick<SetAside, 'kind' | 'reason'>;

const REQUEST: RunRequest = { loop: 'fix-tests', trigger: 'manual', job: { kind: 'steps' } };
/** Older commits are no likelier to work with today's config. */
const MOST_BROKEN_IN_A_ROW = 8;
const NO_SANDBOX =
  'The config requires a sandbox, and none works here, so the backtest went without. A set-up or test that fails only in the sandbox would not show.';
const ONLY_FIX_STEP = 'Only the step `fix-tests` was replayed, because the other steps of its loop need a model.';

/** Once it has begun, it always gives a report of the commits that it has finished, however it ended. */
export async function runBacktest(
  users: Host,
  written: ConfigSource,
  options: BacktestOptions,
  tools = realTools,
): Promise<BacktestReport> {
  const { env, signal, repository: clone } = users;
  const shortened = options.live ? null : withOnlyFixStep(written, loopFor(parseConfig(written), REQUEST));
  const source = shortened ?? written;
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

  const found: ResultsSoFar = {
    entries: [],
    setAside: [],
    notes: new Set(shortened ? [ONLY_FIX_STEP] : []),
    spentUsd: 0,
  };
  // It runs no command. Its folder is deleted even if Leash is killed.
  const supervisor = await superviseFor(users, config, signal);
  try {
    // `leash init` requires a sandbox for the workflow's machine. Without an agent, this one can do without.
    if (plan.live) await supervisor.isSandboxed();
    else if ((await supervisor.isSandboxed().catch(nullIfExpected)) === null) {
      plan.source = withoutSandbox(source);
      found.notes.add(NO_SANDBOX);
    }
    const store = await PrivateStore.create(clone, await supervisor.tempDir('backtest'));
    const hidden = [clone.gitDir, ...(plan.live ? await filesOfToday(users) : [])];
    const noGitHub = { location: null, github: async () => null };
    const host = { ...noGitHub, env, signal, progress, hidden, repository: store.repository };
    await new Backtest(host, store, plan, found).run();
  } catch (error) {
    found.ending = { outcome: signal.aborted ? 'stopped' : 'error', reason: explain(signal.reason ?? error) };
  } finally {
    await supervisor.close();
  }
  return withoutSecrets(toBacktestReport(found, plan), secrets);
}

/** The user's checkout holds every fix. Only its folders with programs that are on PATH stay in the agent's sight. */
async function filesOfToday({ repository: { root }, env }: Host): Promise<string[]> {
  const entries = (await readdir(root, { withFileTypes: true })).filter((entry) => !entry.isSymbolicLink());
  const holdsPrograms = (path: string): boolean => env.PATH?.split(':').some((bin) => isInside(bin, path)) ?? false;
  return entries.map(({ name }) => join(root, name)).filter((path) => !holdsPrograms(path));
}

class Backtest {
  private readonly own: OwnCheckout;
  private brokenInARow = 0;

  constructor(
    private readonly host: Host,
    private readonly store: PrivateStore,
    private readonly plan: Plan,
    private readonly found: ResultsSoFar,
  ) {
    this.own = new OwnCheckout(host, plan.config, { timeMs: plan.loop.limits.timeMs, head: plan.head }, found.notes);
  }

  async run(): Promise<void> {
    const { entries, setAside } = this.found;
    this.host.progress.phase('Looking for bug fixes');
    try {
      await this.walk();
      const isAnyBroken = setAside.some(({ kind }) => kind === 'cannot-set-up');
      if (isAnyBroken && entries.length === 0 && !this.found.ending) await this.requireWorkingConfig();
    } finally {
      await this.own.close();
    }
  }

  private async walk(): Promise<void> {
    const { host, plan, found } = this;
    for await (const past of walkHistory(this.store, plan.head, found.notes)) {
      host.signal.throwIfAborted();
      await this.lookAt(past);
      if (found.ending || found.entries.length >= plan.fixes) return;
      if (this.brokenInARow < MOST_BROKEN_IN_A_ROW) continue;
      found.notes.add(`${MOST_BROKEN_IN_A_ROW} commits in a row could not be set up, so no older one was tried.`);
      return;
    }
  }

  /** Today's commit tells a config that is wrong from commits that are too old for it. */
  private async requireWorkingConfig(): Promise<void> {
    const { own, plan, host } = this;
    host.progress.phase('Trying the config on the last commit');
    try {
      await own.detect(plan.head, plan.tools);
      await requireWorkingSuite(own, plan.head);
    } catch (error) {
      if (!(error instanceof LeashError) || host.signal.aborted) throw error;
      throw new LeashError(
        `Leash cannot test even the last commit on this machine. \`leash init\` writes a config from your CI, and \`leash doctor\` checks it. ${error.message}`,
      );
    }
  }

  private async lookAt(past: PastCommit): Promise<void> {
    const { host, plan, found } = this;
    const { commit, subject } = past;
    const split = await splitInHistory(this.store, past);
    const setAside = ({ kind, reason }: Aside): void => {
      found.setAside.push({ commit, subject, kind, reason, takenForTests: split.takenForTests });
    };
    if (split.kind !== 'candidate') return setAside(split);
    if (plan.live && this.usdLeft() < LEAST_RESERVATION_USD) return this.endForMoney();
    host.progress.phase(`${found.entries.length + 1} of ${plan.fixes}: ${shortSha(commit)} ${oneLine(subject, 80)}`);
    await this.store.startFrom(split.candidate.before, split.candidate.parent);
    const aside = await this.tryCandidate(split.candidate);
    this.brokenInARow = aside?.kind === 'cannot-set-up' ? this.brokenInARow + 1 : 0;
    if (!aside) return;
    setAside(aside);
    host.progress.note(`Not replayed. ${oneLine(aside.reason, 300)}`);
  }

  /** Null if the commit is a bug fix. A replay never throws a `LeashError`, so none of its faults is set aside. */
  private async tryCandidate(candidate: Candidate): Promise<Aside | null> {
    try {
      return await this.classifyAndReplay(candidate);
    } catch (error) {
      if (!(error instanceof LeashError) || this.host.signal.aborted) throw error;
      return { kind: 'cannot-set-up', reason: error.message };
    }
  }

  private async classifyAndReplay(candidate: Candidate): Promise<Aside | null> {
    const { own, plan, host } = this;
    const startedAt = Date.now();
    const isCapped = this.usdLeft() < plan.loop.limits.usd;
    const runner = await own.detect(candidate.before, plan.tools);
    if (runner.needsSetUp) host.progress.note('Setting up, or reusing the last set-up');
    let isSetUp = await own.canSetUp(candidate.before);
    // A replay that costs nothing goes first, because its run of the suite then serves to class the commit too.
    const early = isSetUp && !plan.live ? await this.replay(candidate, runner) : undefined;
    if (early && !early.firstRun) {
      // The replay did not get to the tests, and a set-up that was only reused could not show why.
      await own.close();
      isSetUp = await own.canSetUp(candidate.before);
    }
    host.progress.note('Checking that the commit is a bug fix');
    const first = await (isSetUp ? classify(own, candidate, early?.firstRun) : classifyBrokenSetUp(own, candidate));
    if (first.kind !== 'fix') return first;

    // The model's packages must not come from a checkout of the fix.
    if (!early) await own.canSetUp(candidate.before);
    const replayed = early ?? (await this.replay(candidate, runner));
    const bugFix = seemsUnstable(first, replayed) ? await classifyAgain(own, candidate, first) : first;
    if (bugFix.kind !== 'fix') return bugFix;
    this.record(replayed, { candidate, bugFix, isCapped, seconds: Math.round((Date.now() - startedAt) / 100) / 10 });
    return null;
  }

  private record(replayed: Replay, about: Pick<EntrySource, 'candidate' | 'bugFix' | 'seconds' | 'isCapped'>): void {
    const { found, host } = this;
    const { live, loop, config } = this.plan;
    const { report } = replayed;
    if (live) {
      for (const note of report.notes) found.notes.add(note);
      // A bad key or an outage would fail every bug alike, and says nothing about the model.
      if (report.steps.some(({ outcome }) => outcome === 'error')) {
        found.ending = { outcome: 'error', reason: report.reason };
        return;
      }
      if (about.isCapped && stopOf(report) === 'spend') this.endForMoney();
      // The model never saw this bug, and would see no other.
      if (stopOf(report) === 'spend' && report.spentUsd === 0) {
        found.ending ??= { outcome: 'error', reason: `${report.reason} Raise \`limits.usd\`.` };
        return;
      }
    }
    const entry = toEntry({ ...replayed, ...about, live, loop, protect: config.protect });
    found.entries.push(entry);
    host.progress.note(entry.reason === null ? 'Proposed.' : `Not proposed. ${oneLine(entry.reason, 300)}`);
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
        ...(plan.live ? { budgetUsd: this.usdLeft() } : { limits: { iterations: 1 } }),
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

  private usdLeft(): number {
    return this.plan.usd - this.found.spentUsd;
  }

  private endForMoney(): void {
    const reason = `Too little was left of the ${money(this.plan.usd)} that the backtest may spend. Raise --usd for more.`;
    this.found.ending = { outcome: 'stopped', reason };
  }
}

/** Whether the replay got to the tests that the commit fixes, and took none of them for a real failure. */
function seemsUnstable({ fixed }: BugFix, { report, firstRun }: Replay): boolean {
  const real = new Set(report.failures.filter((failure) => failure.class === 'real').map(({ id }) => id));
  const isCutOff = !firstRun || report.outcome === 'error' || stopOf(report) === 'time';
  return !isCutOff && fixed.length > 0 && !fixed.some(({ id }) => real.has(id));
}
