// Turns proven patches into commits. It believes nothing from work: each patch is applied and checked again.
import type { Check } from '../config/config.ts';
import { checkPatch, testsToReview } from '../gate/patch.ts';
import { conflictStep } from '../loop/conflict-step.ts';
import { forFixCommands, patchRulesOf } from '../loop/patch-rules.ts';
import type { ProvenPatch } from '../loop/result.ts';
import type { PlannedStep } from '../loop/step-kind.ts';
import type { Change } from '../report/change.ts';
import { commitMessage } from '../report/pull-request.ts';
import { rebaseOntoOf } from '../requests/job.ts';
import type { Proposal } from '../state/state.ts';
import { LeashError } from '../system/errors.ts';
import type { Identity } from '../system/git.ts';
import type { Secrets } from '../system/redact.ts';
import { commitEnv, commitsToReplay, fetchForRebase, replay } from '../system/replay.ts';
import type { Repository } from '../system/repository.ts';
import type { Trees } from '../system/trees.ts';
import type { AdmittedRun } from './admitted-run.ts';
import { type Author, findAuthor } from './author.ts';
import type { Remote } from './remote.ts';

/** A branch's head, and Leash's own commits on it, oldest first. */
export type Commits = Pick<Proposal, 'head' | 'commits'>;

/** Before GitHub has signed them. */
export interface BuiltCommits extends Commits {
  author: Author;
}

/** The patches of one run, and the rules that they are held to. */
export interface Patches {
  patches: readonly ProvenPatch[];
  /** Whether the branch was rebased. The first patches then resolve its conflicts. */
  rebased: boolean;
  steps: readonly PlannedStep[];
  protect: string[];
  checks: readonly Check[];
  secrets: Secrets;
}

/** On top of `kept`, if there is one. The same run always gives the same trees, so publishing can be repeated. */
export async function buildCommits(
  remote: Remote,
  run: AdmittedRun,
  work: Patches,
  kept: Proposal | undefined,
): Promise<BuiltCommits> {
  const { repository } = remote;
  const { trees, git } = repository;
  const author = await findAuthor(remote);
  const waiting = [...work.patches];
  await repository.fetch([run.commit]);
  let built = work.rebased
    ? await rebased(repository, run, work, waiting, author)
    : await reapplied(repository, run, kept, author);

  let { steps } = work;
  for (const proven of waiting) {
    const index = steps.findIndex(({ id, kind }) => id === proven.change.step && kind.usesModel);
    const step = steps[index];
    if (!step) throw refusal(`the loop has no step "${proven.change.step}" at that point`);
    // The model's patch may follow that of the checks' own commands, in the same step.
    steps = steps.slice(proven.change.fixCommands ? index : index + 1);

    const { tree } = proven.verdict;
    const change = await recheck(trees, run, work, { step, parent: built.head, proven });
    const ids = await git.text(['patch-id', '--stable'], { input: await trees.patch(built.head, tree) });
    const sha = await trees.commit(tree, [built.head], commitMessage(change), commitEnv(run.admittedAt, author));
    built = { head: sha, commits: [...built.commits, { sha, patchId: ids.split(' ')[0] ?? '', change }] };
  }
  return { ...built, author };
}

export function fetchProposal(repository: Repository, { base, commits }: Proposal): Promise<void> {
  return repository.fetch([base, ...commits.map(({ sha }) => sha)]);
}

/** The proposal's commits made again on `onto`, less those that it already has. Null if one does not apply. */
export async function reapply(
  trees: Trees,
  proposal: Proposal,
  onto: string,
  time: string,
  author?: Identity,
): Promise<Proposal['commits'] | null> {
  if (proposal.base === onto) return proposal.commits;
  const remade: Proposal['commits'] = [];
  let oldParent = proposal.base;
  for (const commit of proposal.commits) {
    const parent = remade.at(-1)?.sha ?? onto;
    const tree = await trees.apply(parent, await trees.patch(oldParent, commit.sha));
    if (tree === null) return null;
    oldParent = commit.sha;
    if (tree === (await trees.of(parent))) continue;
    remade.push({
      ...commit,
      sha: await trees.commit(tree, [parent], commitMessage(commit.change), commitEnv(time, author)),
    });
  }
  return remade;
}

async function reapplied(
  repository: Repository,
  run: AdmittedRun,
  kept: Proposal | undefined,
  author: Identity,
): Promise<Commits> {
  if (!kept) return { head: run.commit, commits: [] };
  await fetchProposal(repository, kept);
  const commits = await reapply(repository.trees, kept, run.commit, run.admittedAt, author);
  if (!commits) throw refusal('the open proposal does not apply');
  return { head: commits.at(-1)?.sha ?? run.commit, commits };
}

/** Takes one patch from `waiting` for each conflict. */
async function rebased(
  repository: Repository,
  run: AdmittedRun,
  work: Patches,
  waiting: ProvenPatch[],
  committer: Identity,
): Promise<Commits> {
  const { trees } = repository;
  const onto = rebaseOntoOf(run.request.job);
  const [step] = work.steps;
  if (!onto || !step) throw refusal('no rebase was asked for');
  if (!(await fetchForRebase(repository, run.commit, onto))) {
    throw refusal(`the history that was rebased is out of reach, as it is once ${run.targetBranch} has moved off it`);
  }
  const commits = await commitsToReplay(trees, run.commit, onto);
  const head = await replay(trees, { commits, onto, time: run.admittedAt, committer }, async ({ commit, paths }) => {
    const proven = waiting.shift();
    if (proven) await recheck(trees, run, work, { step: conflictStep(step, paths, 0), parent: commit, proven });
    return proven?.verdict.tree ?? null;
  });
  if (!head) throw refusal('a conflict has no resolution');
  return { head, commits: [] };
}

async function recheck(
  trees: Trees,
  { runId, commit }: AdmittedRun,
  work: Patches,
  { step, parent, proven }: { step: PlannedStep; parent: string; proven: ProvenPatch },
): Promise<Change> {
  const { protect, secrets } = work;
  const { verdict, change } = proven;
  if (!verdict.advance || verdict.runId !== runId) throw refusal('it has no passing verdict from this run');
  if (verdict.baseTree !== (await trees.of(parent))) throw refusal('its verdict is for another base');
  const tree = await trees.apply(parent, Buffer.from(proven.patch, 'base64'));
  if (tree !== verdict.tree) throw refusal('its patch does not give the tree that was judged');

  if (change.fixCommands && !mayBeByFixCommands(proven, step, work)) {
    throw refusal("it is said to come from a check's `fix` command, and cannot have");
  }
  const heldTo = change.fixCommands ? await forFixCommands(trees, step, { base: commit, parent, tree }) : step;
  const rules = patchRulesOf(heldTo, protect, proven.testFiles, change.targets);
  // Only the work knows which test files had findings, and a repair weakens none.
  const broken = await checkPatch(trees, parent, tree, { ...rules, repairTests: true }, secrets, step.until);
  if (broken) throw refusal(broken.reason.replace(/\.$/, ''));
  return { ...change, kind: step.kind.name, editedTests: await testsToReview(trees, parent, tree, rules) };
}

/** Such a patch comes first in a step that fixes checks, costs nothing, and answers only checks that have a `fix`. */
function mayBeByFixCommands(proven: ProvenPatch, step: PlannedStep, { patches, checks }: Patches): boolean {
  const { fixCommands = [], targets, iterations, spentUsd } = proven.change;
  return (
    proven === patches.find(({ change }) => change.step === step.id) &&
    step.kind.answersFor.includes('check') &&
    iterations + spentUsd === 0 &&
    targets.every(({ kind }) => kind === 'check') &&
    fixCommands.length > 0 &&
    fixCommands.every((name) => checks.some((check) => check.name === name && check.fix !== undefined))
  );
}

/** The work itself is at fault, so it is not kept for another run. */
export class WorkRefused extends LeashError {}

function refusal(why: string): LeashError {
  return new WorkRefused(`Publishing refused the work, and pushed nothing: ${why}.`);
}
