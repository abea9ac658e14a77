// The backtest's own checkout, which moves from commit to commit and repeats only the set-up that a move affects.
// It settles which commits are bug fixes, and each replay copies its installed packages.
import { dirname } from 'node:path';
import type { Config } from '../config/config.ts';
import { formatDuration } from '../config/duration.ts';
import type { Host } from '../run/host.ts';
import { superviseFor } from '../run/supervise.ts';
import type { Tools } from '../run/tools.ts';
import { PreparedCheckouts } from '../runners/prepared.ts';
import type { TestRunner } from '../runners/project.ts';
import type { SetUpRecord } from '../runners/set-up-reuse.ts';
import type { Tests } from '../runners/tests.ts';
import { Checkouts } from '../system/checkouts.ts';
import { LeashError, nullIfExpected } from '../system/errors.ts';
import type { Supervisor } from '../system/supervisor.ts';
import { LONGEST_TIMER_MS } from '../system/timers.ts';

interface Session {
  supervisor: Supervisor;
  checkouts: Checkouts;
  clock: AbortController;
  prepared?: PreparedCheckouts;
}

export class OwnCheckout {
  /** The latest set-up, as long as its files are there. */
  setUp: SetUpRecord | null = null;
  private session?: Session;
  /** That of the commit in hand. An older commit may have another runner or lockfile. */
  private runner?: TestRunner;

  constructor(
    private readonly host: Host,
    private readonly config: Config,
    private readonly limits: { timeMs: number; head: string },
    private readonly notes: Set<string>,
  ) {}

  /** The folder that holds this checkout, and so may hold a fix. */
  async folder(): Promise<string> {
    return dirname((await this.open()).checkouts.trees.gitDir);
  }

  /** Finds how `commit` is set up and tested. That holds for every commit until the next call. */
  async detect(commit: string, tools: Tools): Promise<TestRunner> {
    const checkout = await (await this.open()).checkouts.create(commit, 'people');
    this.runner = await tools.findTestRunner(checkout.dir, this.config).finally(checkout.remove);
    return this.runner;
  }

  /** Throws a `LeashError` if the commit cannot be set up, or if this takes longer than a run may. */
  async at<T>(commit: string, use: (tests: Tests) => Promise<T>): Promise<T> {
    const session = await this.open();
    session.prepared ??= new PreparedCheckouts(session.checkouts, this.followingRunner());
    const timer = setTimeout(() => session.clock.abort(), Math.min(this.limits.timeMs, LONGEST_TIMER_MS));
    try {
      this.setUp = null;
      const { checkout, tests, build, close } = await session.prepared.open(commit, 'people');
      this.setUp = { commit, dir: checkout.dir, setUp: build };
      return await use(tests).finally(close);
    } catch (error) {
      if (!session.clock.signal.aborted) throw error;
      await this.close();
      const limit = formatDuration(this.limits.timeMs);
      throw new LeashError(`Its set-up and tests took more than ${limit}. Raise \`limits.time\` in the config.`);
    } finally {
      clearTimeout(timer);
    }
  }

  async canSetUp(commit: string): Promise<boolean> {
    return (await this.at(commit, async () => true).catch(nullIfExpected)) ?? false;
  }

  async close(): Promise<void> {
    const { session } = this;
    this.session = undefined;
    this.setUp = null;
    for (const note of session?.checkouts.notes ?? []) this.notes.add(note);
    await session?.supervisor.close();
  }

  private async open(): Promise<Session> {
    if (this.session) return this.session;
    const { host, config } = this;
    const clock = new AbortController();
    const supervisor = await superviseFor(host, config, AbortSignal.any([host.signal, clock.signal]));
    try {
      const checkouts = await Checkouts.open(host.repository, supervisor, config.checkout, this.limits.head);
      this.session = { supervisor, checkouts, clock };
      return this.session;
    } catch (error) {
      await supervisor.close();
      throw error;
    }
  }

  private followingRunner(): TestRunner {
    const current = (): TestRunner => {
      if (!this.runner) throw new Error('A commit must be detected before it is set up.');
      return this.runner;
    };
    return {
      get needsSetUp() {
        return current().needsSetUp;
      },
      setUp: (workspace, reuse) => current().setUp(workspace, reuse),
      installedIn: (workspace) => current().installedIn(workspace),
      testsIn: (workspace) => current().testsIn(workspace),
      recognise: (ids) => current().recognise(ids),
    };
  }
}
