// Rebasing a pull request. Git does what it can; each conflict is a step of its own, under the gate.
import { checksMadeWorse } from '../checks/compare.ts';
import { pathChecker } from '../gate/patch.ts';
import { listSome } from '../report/text.ts';
import { type Conflict, commitsToReplay, replay } from '../system/replay.ts';
import { compareWithBase } from '../triage/base.ts';
import { newlyRed } from '../triage/newly-red.ts';
import type { Triage } from '../triage/triage.ts';
import { conflictStep, REBASE_CHECK } from './conflict-step.ts';
import type { RunContext } from './context.ts';
import { NO_MONEY, toEnding } from './ending.ts';
import { iterate } from './iterate.ts';
import { patchRulesOf } from './patch-rules.ts';
import { type StepResult, withoutAgent } from './result.ts';
import { Revision, testFilesOf } from './revision.ts';
import type { PlannedStep } from './step-kind.ts';

export interface Rebased {
  /** One for each conflict. */
  results: StepResult[];
  /** Null if the rebase must not be pushed. */
  revision: Revision | null;
}

export async function rebase(
  context: RunContext,
  step: PlannedStep,
  head: Revision,
  onto: string,
  time: string,
): Promise<Rebased> {
  const { trees } = context.checkouts;
  const results: StepResult[] = [];
  context.progress.phase('Rebasing');
  const commits = await commitsToReplay(trees, head.commit, onto);
  const rebased = await replay(trees, { commits, onto, time }, async (conflict) => {
    const result = await resolve(context, step, conflict, results.length + 1, head);
    results.push(result);
    return result.proven?.verdict.tree ?? null;
  });
  if (rebased === null) return { results, revision: null };

  const refuse = (reason: string): Rebased => ({
    results: [...results, withoutAgent(REBASE_CHECK, 'stopped', reason, 'needs-human')],
    revision: null,
  });
  if (rebased === onto) return refuse('The base already has all that the branch changes, so it can be closed.');
  const revision = await Revision.at(context, rebased, 'agent');
  // Changes that merge cleanly can still break each other.
  const broken = await brokenBy(context, head, revision, onto).catch(toEnding);
  // The resolutions have been paid for, so they are returned even if this check is cut off.
  if (!Array.isArray(broken)) {
    return {
      results: [...results, withoutAgent(REBASE_CHECK, broken.outcome, broken.reason, broken.stop)],
      revision: null,
    };
  }
  return broken.length > 0
    ? refuse(`Rebased, the branch has new failures: ${listSome(broken)}.`)
    : { results, revision };
}

async function resolve(
  context: RunContext,
  base: PlannedStep,
  conflict: Conflict,
  number: number,
  head: Revision,
): Promise<StepResult> {
  const { trees } = context.checkouts;
  const step = conflictStep(base, conflict.paths, number);
  const testFiles = testFilesOf(await head.triageIfAny());
  const reasonToDenyEdit = await pathChecker(trees, conflict.commit, patchRulesOf(step, context.protect, testFiles));
  const denied = conflict.paths.filter((path) => reasonToDenyEdit(path) !== null);
  if (denied.length > 0) {
    return withoutAgent(step, 'stopped', `The conflict in ${listSome(denied)} is in a protected path.`, 'needs-human');
  }
  if (context.capUsd === 0) return withoutAgent(step, 'stopped', NO_MONEY, 'spend');

  const replayed = await trees.git.text(['show', '--no-ext-diff', '--format=%B', conflict.source]);
  const result = await iterate(context, {
    step,
    at: await Revision.at(context, conflict.commit, 'agent'),
    targets: [],
    background: { data: [{ label: 'commit-being-replayed', text: replayed }] },
    suiteBefore: null,
    testFiles,
    setUpControl: head.commit,
  });
  // Leaving a conflict as git left it is a choice that no gate has judged.
  return result.report.outcome === 'clean'
    ? { ...result, report: { ...result.report, outcome: 'stopped', stop: 'needs-human' } }
    : result;
}

/** The names of what fails now, but neither on the old branch nor on the new base. */
async function brokenBy(context: RunContext, head: Revision, rebased: Revision, onto: string): Promise<string[]> {
  const base = await Revision.at(context, onto, 'people');
  const before = await head.triageIfAny();
  const tests = before ? await brokenTests(context, before, rebased, base) : [];
  if (context.checks.length === 0) return tests;
  const [now, onHead] = [(await rebased.checks()).runs, (await head.checks()).runs];
  if (checksMadeWorse(now, onHead).length === 0) return tests;
  return [...tests, ...checksMadeWorse(now, onHead, (await base.checks()).runs)];
}

async function brokenTests(context: RunContext, before: Triage, rebased: Revision, base: Revision): Promise<string[]> {
  const suspects = newlyRed(before, await rebased.triage());
  const { failures } = await compareWithBase(
    suspects,
    async () => context.runner.testsIn((await base.setUp()).workspace),
    context,
  );
  return failures.filter(({ introduced }) => introduced !== false).map(({ name }) => name);
}
