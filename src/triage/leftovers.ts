// A test that fails once may leave a folder or a lock behind, on which every rerun then fails. So before a failure is
// called real, it is rerun from the files as they were before the suite ran.
import { SECOND } from '../config/duration.ts';
import type { Leftovers, TestCase } from '../runners/tests.ts';
import { once } from '../system/once.ts';
import { type Classification, rateAfter } from './cases.ts';
import { always, RERUNS_TO_BE_REAL, type RerunRecord, resultsOf, type TriageContext } from './confirm.ts';
import { fingerprintOf } from './fingerprint.ts';
import { PolluterSearch } from './polluter.ts';
import { Reruns, type TimeBox } from './reruns.ts';

// A rerun in a copy that takes this much longer than in place is building again what the suite had built.
const SLOWER_BY_MS = 5 * SECOND;

const EVIDENCE = 'Its reruns failed on files that an earlier run had left behind.';

interface Copies {
  leftovers: Leftovers;
  reruns: Reruns;
  search: PolluterSearch | null;
}

/** How a test came to pass. `alone`: at the first try. */
type Pass = 'alone' | 'alone after failing' | 'in suite';

export class LeftoverCheck {
  private isSlow = false;

  /** With no `knownPolluters`, there is no search for one, and whatever passes is flaky. */
  constructor(
    private readonly context: TriageContext,
    private readonly knownPolluters?: Set<string>,
  ) {}

  /** Null unless the test has only failed, and what was left behind is shown to be why. */
  async classify(record: RerunRecord, expired: TimeBox): Promise<Classification | null> {
    const { test } = record;
    if (!this.hasOnlyFailed(record) || expired()) return null;
    const copies = await this.copies();
    const pass = copies && (await this.findPass(record, copies.reruns, expired));
    if (!pass) return null;

    // A copy differs in its path and lacks `.git`. If that is what helped, the test passes with the leftovers too.
    const control = new Reruns(copies.leftovers.with);
    const result = pass === 'in suite' ? await control.inSuite(test) : (await control.alone(test)).result;
    if (result !== 'fail') return null;

    const mayBeVictim = pass === 'alone' && test.kind === 'test' && control.tests.traitsOf(test).selectsOne;
    const found = mayBeVictim ? await copies.search?.classify(test, expired) : null;
    if (found?.class === 'unknown') return null;
    if (found?.class === 'order-dependent') return { ...found, evidence: `${EVIDENCE} ${found.evidence}` };
    return {
      class: 'flaky',
      evidence: `${EVIDENCE} It passed in a copy without them.`,
      rate: rateAfter([...resultsOf(record), 'pass']),
    };
  }

  private readonly copies = once(async (): Promise<Copies | null> => {
    const { context, knownPolluters } = this;
    const leftovers = await context.findLeftovers?.();
    if (!leftovers) return null;
    context.progress.note('The tests left files behind. Rerunning in a copy without them.');
    const reruns = new Reruns(leftovers.without);
    const search = knownPolluters ? new PolluterSearch({ ...context, reruns }, knownPolluters) : null;
    return { leftovers, reruns, search };
  });

  /** A file that hangs has fewer reruns than the others, and is too costly to try again. */
  private hasOnlyFailed({ test, alone, confirmations }: RerunRecord): boolean {
    const { reruns, firstReruns } = this.context;
    const isComplete = alone.length === firstReruns;
    return isComplete && always('fail', alone) && !confirmations.includes('pass') && !reruns.passedInSuite(test);
  }

  /** Reruns that fail with another message than the first run did are a sign of leftovers, and earn more tries. */
  private async findPass(record: RerunRecord, reruns: Reruns, expired: TimeBox): Promise<Pass | null> {
    const { test, failsDifferently, aloneMs } = record;
    const { now, firstReruns, worthConfirming } = this.context;
    const tries = Math.max(firstReruns, failsDifferently && worthConfirming(test) ? RERUNS_TO_BE_REAL : 0);
    for (let count = 0; count < tries && !expired() && (failsDifferently || !this.isSlow); count++) {
      const start = now();
      const rerun = await reruns.alone(test);
      this.isSlow ||= now() - start > aloneMs + SLOWER_BY_MS;
      if (rerun.result === 'pass') return count === 0 ? 'alone' : 'alone after failing';
      const isAsBefore = !failsDifferently && this.context.reruns.isLikeRerunsAlone(test, rerun.message);
      const needsOthers = rerun.result === 'missing' || (!isAsBefore && fingerprintOf(rerun) !== fingerprintOf(test));
      if (needsOthers) return this.findPassInSuite(test, reruns, expired);
    }
    return null;
  }

  private async findPassInSuite(test: TestCase, reruns: Reruns, expired: TimeBox): Promise<Pass | null> {
    for (let count = 0; count < this.context.firstReruns && !expired(); count++) {
      if ((await reruns.inSuite(test)) === 'pass') return 'in suite';
    }
    return null;
  }
}
