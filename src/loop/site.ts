import type { Failure } from '../report/report.ts';
import { isRed } from '../report/report.ts';
import type { Checkout } from '../system/checkouts.ts';
import { nullIfExpected } from '../system/errors.ts';
import { once } from '../system/once.ts';
import type { CodeAuthor } from '../system/supervisor.ts';
import { type Exit, shell, type Workspace } from '../system/workspace.ts';
import { type Triage, triage } from '../triage/triage.ts';
import type { Workshop } from './workshop.ts';

/** One commit that a step can start from. It is checked out, set up and triaged only when asked, and only once. */
export class Site {
  private constructor(
    private readonly shop: Workshop,
    readonly commit: string,
    readonly tree: string,
    private readonly author: CodeAuthor,
    private readonly made?: Checkout,
  ) {}

  static async at(shop: Workshop, commit: string, author: CodeAuthor): Promise<Site> {
    return new Site(shop, commit, await shop.checkouts.trees.of(commit), author);
  }

  /** A site in a checkout of people's code that is already there. */
  static async in(shop: Workshop, commit: string, checkout: Checkout): Promise<Site> {
    return new Site(shop, commit, await shop.checkouts.trees.of(commit), 'people', checkout);
  }

  readonly checkout = once(
    async (): Promise<Checkout> => this.made ?? this.shop.checkouts.create(this.commit, this.author),
  );

  readonly ready = once(async (): Promise<Checkout> => {
    const checkout = await this.checkout();
    if (this.shop.runner.needsSetUp) this.shop.progress.phase('Setting up a private checkout');
    await this.shop.runner.setUp(checkout.workspace);
    return checkout;
  });

  readonly triage = once(async (): Promise<Triage> => {
    const { runner, quarantine, progress } = this.shop;
    const tests = runner.testsIn((await this.ready()).workspace);
    return triage(tests, { quarantined: quarantine, progress });
  });

  /** Null where there is no suite, or it does not start: a task need not be about tests. */
  async triageIfAny(): Promise<Triage | null> {
    await this.ready();
    return this.triage().catch(nullIfExpected);
  }

  async run(commandLine: string): Promise<Exit> {
    return (await this.ready()).workspace.run({ argv: shell(commandLine) });
  }

  /** Hands the checkout to the agent. Nothing that is run here afterwards proves anything: take the `next` site. */
  async forAgent(): Promise<Workspace> {
    const checkout = await this.checkout();
    await checkout.ignoreUntracked();
    await checkout.reset(this.tree);
    return this.author === 'agent' ? checkout.workspace : this.shop.supervisor.workspace(checkout.dir, 'agent');
  }

  /** A fresh site with the files of `tree`, committed on top of this one if they differ. */
  async next(tree: string, message: string): Promise<Site> {
    const commit =
      tree === this.tree ? this.commit : await this.shop.checkouts.trees.commit(tree, [this.commit], message);
    return new Site(this.shop, commit, tree, 'agent');
  }
}

/** What is red in `after` and was not in `before`. */
export function newlyRed(before: Triage, after: Triage): Failure[] {
  const known = new Set(before.failures.filter(isRed).map(({ id }) => id));
  return after.failures.filter((failure) => isRed(failure) && !known.has(failure.id));
}

export function testFilesOf(triaged: Triage | null): string[] {
  return [...new Set(triaged?.run.cases.flatMap(({ file }) => file ?? []))];
}
