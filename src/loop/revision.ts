import { type CheckTriage, triageChecks } from '../checks/triage.ts';
import { MINUTE } from '../config/duration.ts';
import { withUnpatchedCheckout } from '../gate/clean-checkout.ts';
import type { Failure } from '../report/report.ts';
import type { Target } from '../report/target.ts';
import type { Build } from '../runners/set-up.ts';
import type { Checkout } from '../system/checkouts.ts';
import { LeashError, nullIfExpected } from '../system/errors.ts';
import { once } from '../system/once.ts';
import { redactor } from '../system/redact.ts';
import type { CodeAuthor } from '../system/supervisor.ts';
import { type Exit, shell } from '../system/workspace.ts';
import { fingerprintOf, messageAsFirstNamed } from '../triage/fingerprint.ts';
import { withKnownRegressions } from '../triage/known-regressions.ts';
import { stablePartsOf } from '../triage/stable-parts.ts';
import { type Triage, triage } from '../triage/triage.ts';
import type { AgentCheckout } from './agent-build.ts';
import type { RunContext } from './context.ts';
import type { Timings } from './time-plan.ts';

const QUICK_SET_UP = MINUTE;

/** One commit that a step can start from. It is checked out, set up and triaged only when asked, and only once. */
export class Revision {
  readonly timings: Timings = { setUpMs: 0, suiteMs: 0, commandMs: 0 };
  private keptTriage?: Triage;
  private amended?: Triage;
  /** The failures of the commit under test, once they have been compared with the last green commit. */
  private compared: readonly Failure[] = [];
  private rewrittenEarlier: readonly string[] = [];
  private rewrittenHere?: Promise<string[]>;
  private build: Build = { commands: [], created: [] };

  private constructor(
    readonly context: RunContext,
    readonly commit: string,
    readonly tree: string,
    private readonly author: CodeAuthor,
    private readonly existing?: Checkout,
  ) {}

  static async at(context: RunContext, commit: string, author: CodeAuthor): Promise<Revision> {
    return new Revision(context, commit, await context.checkouts.trees.of(commit), author);
  }

  /** A revision in a checkout of people's code that is already there. */
  static async in(context: RunContext, commit: string, checkout: Checkout): Promise<Revision> {
    return new Revision(context, commit, await context.checkouts.trees.of(commit), 'people', checkout);
  }

  readonly checkout = once(
    async (): Promise<Checkout> => this.existing ?? this.context.checkouts.create(this.commit, this.author),
  );

  readonly setUp = once(async (): Promise<Checkout> => {
    const checkout = await this.checkout();
    if (this.context.runner.needsSetUp) this.context.progress.phase('Setting up a private checkout');
    const start = Date.now();
    const setUp = await this.context.runner.setUp(checkout.workspace);
    this.build = setUp;
    if (this.existing) this.context.prepared.copyPackagesFrom({ commit: this.commit, dir: checkout.dir, setUp });
    this.timings.setUpMs = Date.now() - start;
    return checkout;
  });

  /**
   * Sets the gate's checkout up before any money is spent, and throws if that fails. Where that takes long and may
   * have to be repeated for the patch, it is left until there is one.
   */
  async prepareCleanRoom(): Promise<void> {
    const { runner, supervisor, prepared, progress } = this.context;
    await this.setUp();
    if (this.author === 'agent' || !runner.needsSetUp) return;
    const isSandboxed = await supervisor.isSandboxed();
    if (!prepared.canCopyPackages() && (!isSandboxed || this.timings.setUpMs > QUICK_SET_UP)) return;
    progress.phase(isSandboxed ? 'Trying the set-up in the sandbox' : 'Preparing the clean room');
    const start = Date.now();
    await withUnpatchedCheckout(this.context, this.commit, async () => {}).catch((error: unknown) => {
      if (!(error instanceof LeashError) || !isSandboxed) throw error;
      throw new LeashError(`The set-up works outside the sandbox, but failed inside it. ${error.message}`);
    });
    this.timings.cleanRoomMs = Date.now() - start;
  }

  async triage(): Promise<Triage> {
    return this.amended ?? this.ownTriage();
  }

  /** Adds what the last green commit has shown, which also holds for the revisions that follow from this one. */
  amend(triage: Triage): void {
    this.amended = triage;
    this.compared = triage.failures;
  }

  private readonly ownTriage = once(async (): Promise<Triage> => {
    const { runner, quarantine, progress } = this.context;
    const tests = runner.testsIn((await this.setUp()).workspace);
    // Only the commit under test may be triaged in part. Elsewhere, a failure with no class would count against a patch.
    const deadline = this.existing && this.context.deadline;
    const plain = this.keptTriage ?? (await triage(tests, { quarantined: quarantine, progress, deadline }));
    const found = withKnownRegressions(plain, this.compared);
    this.timings.suiteMs = found.suiteMs;
    // Part of the triage, so that a run which adopts it need not run the suite to learn this.
    return found.failures.length > 0 ? { ...found, rewritten: await this.rewritten() } : found;
  });

  /** Takes an earlier run's triage of this very commit in place of its own. */
  adopt(kept: Triage): void {
    this.keptTriage = kept;
    this.rewrittenEarlier = kept.rewritten ?? [];
  }

  /** Null where there is no suite, or it does not start: a task need not be about tests. */
  async triageIfAny(): Promise<Triage | null> {
    await this.setUp();
    return this.triage().catch(nullIfExpected);
  }

  /** The config's checks. They come after the suite, because one may read what that wrote, or rebuild what it runs. */
  readonly checks = once(async (): Promise<CheckTriage> => {
    const { checks, progress } = this.context;
    if (checks.length > 0) await this.triageIfAny();
    const found = await triageChecks((await this.checkout()).workspace, checks, progress);
    this.timings.checksMs = found.ms;
    if (checks.length > 0) this.rewrittenHere = undefined;
    return found;
  });

  /** Tells this failure from a later one of the same test. It is taken as the stored message would give it. */
  fingerprintOf(failure: Failure, { seen }: Pick<Triage, 'seen'>): Pick<Target, 'fingerprint' | 'stable'> {
    const redact = redactor(this.context.secrets);
    const asStored = (message: string): string => redact(messageAsFirstNamed({ ...failure, message }));
    return {
      fingerprint: fingerprintOf({ message: asStored(failure.message) }),
      stable: stablePartsOf(seen?.find(({ id }) => id === failure.id)?.messages.map(asStored) ?? [], this.tree),
    };
  }

  async run(commandLine: string): Promise<Exit> {
    const { workspace } = await this.setUp();
    const start = Date.now();
    const exit = await workspace.run({ argv: shell(commandLine) });
    this.timings.commandMs = Math.max(this.timings.commandMs, Date.now() - start);
    return exit;
  }

  /** The tracked files that the set-up, the suite and the checks changed by themselves, here or in an earlier revision. */
  rewritten(): Promise<string[]> {
    this.rewrittenHere ??= this.findRewritten();
    return this.rewrittenHere;
  }

  private async findRewritten(): Promise<string[]> {
    const checkout = await this.checkout();
    await checkout.ignoreUntracked();
    const paths = await this.context.checkouts.trees.changedPaths(this.tree, await checkout.snapshot());
    return [...this.rewrittenEarlier, ...paths];
  }

  /** Hands the checkout to the agent. Nothing that is run here afterwards proves anything: take the `next` revision. */
  async handToAgent(): Promise<AgentCheckout> {
    const { checkouts, prepared } = this.context;
    prepared.copyPackagesFrom(null);
    const checkout = await this.checkout();
    await this.rewritten();
    await checkout.ignoreUntracked();
    const setUpTree = this.build.commands.length > 0 ? await checkout.snapshot() : this.tree;
    await checkout.reset(this.tree);
    await checkout.handToAgent();
    const { workspace } = checkout;
    return { trees: checkouts.trees, checkout, workspace, build: this.build, baseTree: this.tree, setUpTree };
  }

  /** A fresh revision with the files of `tree`, committed on top of this one if they differ. */
  async next(tree: string, message: string): Promise<Revision> {
    const commit =
      tree === this.tree ? this.commit : await this.context.checkouts.trees.commit(tree, [this.commit], message);
    const next = new Revision(this.context, commit, tree, 'agent');
    next.rewrittenEarlier = await this.rewritten();
    next.compared = this.compared;
    return next;
  }
}

export function testFilesOf(triaged: Triage | null): string[] {
  return [...new Set(triaged?.run.cases.flatMap(({ file }) => file ?? []))];
}
