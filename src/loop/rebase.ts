// Rebasing a pull request. Git does what it can; each conflict is a step of its own, under the gate.
import type { Step } from '../config/config.ts';
import { pathChecker } from '../gate/patch.ts';
import { listSome } from '../report/text.ts';
import { type Conflict, commitsToReplay, replay } from '../system/replay.ts';
import { compareWithBase } from '../triage/base.ts';
import type { Triage } from '../triage/triage.ts';
import { NO_MONEY } from './ending.ts';
import { iterate } from './iterate.ts';
import { conflictStep, REBASE_CHECK, rulesOf } from './plan.ts';
import { type StepResult, withoutAgent } from './result.ts';
import { newlyRed, Site, testFilesOf } from './site.ts';
import type { Workshop } from './workshop.ts';

export interface Rebased {
  /** One for each conflict. */
  results: StepResult[];
  /** Null if the rebase must not be pushed. */
  site: Site | null;
}

const CONFLICT_MARKER = /^(<{7}|>{7}) /m;

export async function rebase(shop: Workshop, step: Step, head: Site, onto: string, time: string): Promise<Rebased> {
  const { trees } = shop.checkouts;
  const results: StepResult[] = [];
  shop.progress.phase('Rebasing');
  const commits = await commitsToReplay(trees, head.commit, onto);
  const rebased = await replay(trees, { commits, onto, time }, async (conflict) => {
    const result = await resolve(shop, step, conflict, results.length + 1, await head.triageIfAny());
    results.push(result);
    return result.change?.verdict.tree ?? null;
  });
  if (rebased === null) return { results, site: null };

  const refuse = (reason: string): Rebased => ({
    results: [...results, withoutAgent(REBASE_CHECK, 'stopped', reason, 'needs-human')],
    site: null,
  });
  if (rebased === onto) return refuse('The base already has all that the branch changes, so it can be closed.');
  const site = await Site.at(shop, rebased, 'agent');
  // Changes that merge cleanly can still break each other.
  const before = await head.triageIfAny();
  const broken = before ? await brokenBy(shop, before, site, onto) : [];
  return broken.length > 0 ? refuse(`Rebased, the branch has new failures: ${listSome(broken)}.`) : { results, site };
}

async function resolve(
  shop: Workshop,
  base: Step,
  conflict: Conflict,
  number: number,
  baseline: Triage | null,
): Promise<StepResult> {
  const { trees } = shop.checkouts;
  const step = conflictStep(base, conflict.paths, number);
  const testFiles = testFilesOf(baseline);
  const objectToPath = await pathChecker(trees, conflict.commit, rulesOf(step, shop.protect, testFiles));
  const barred = conflict.paths.filter((path) => objectToPath(path) !== null);
  if (barred.length > 0) {
    return withoutAgent(step, 'stopped', `The conflict in ${listSome(barred)} is in a protected path.`, 'needs-human');
  }
  if (shop.capUsd === 0) return withoutAgent(step, 'stopped', NO_MONEY, 'spend');

  const replayed = await trees.git.text(['show', '--no-ext-diff', '--format=%B', conflict.source]);
  const result = await iterate(shop, {
    step,
    site: await Site.at(shop, conflict.commit, 'agent'),
    brief: { ...step, data: [{ label: 'commit-being-replayed', text: replayed }] },
    before: null,
    testFiles,
    targets: [],
    async objectTo(tree) {
      const texts = await Promise.all(conflict.paths.map((path) => trees.read(tree, path)));
      const marked = conflict.paths.filter((_, index) => CONFLICT_MARKER.test(texts[index] ?? ''));
      return marked.length > 0 ? `Conflict markers are left in ${listSome(marked)}.` : null;
    },
  });
  // Leaving a conflict as git left it is a choice that no gate has judged.
  return result.report.outcome === 'clean'
    ? { ...result, report: { ...result.report, outcome: 'stopped', stop: 'needs-human' } }
    : result;
}

/** The names of what fails now, but neither on the old branch nor on the new base. */
async function brokenBy(shop: Workshop, before: Triage, rebased: Site, onto: string): Promise<string[]> {
  const base = await Site.at(shop, onto, 'people');
  const suspects = newlyRed(before, await rebased.triage());
  const { failures } = await compareWithBase(
    suspects,
    async () => shop.runner.testsIn((await base.ready()).workspace),
    shop,
  );
  return failures.filter(({ introduced }) => introduced !== false).map(({ name }) => name);
}
