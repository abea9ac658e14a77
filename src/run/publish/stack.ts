import { checkPatch, editedTests } from '../../gate/patch.ts';
import { reapply } from '../../loop/carry.ts';
import { conflictStep, type PlannedStep, planSteps, rulesOf } from '../../loop/plan.ts';
import type { GatedChange } from '../../loop/result.ts';
import type { ChangeAccount } from '../../report/change.ts';
import { commitMessage } from '../../report/pull-request.ts';
import type { Proposal } from '../../state/state.ts';
import { LeashError } from '../../system/errors.ts';
import { secretsIn } from '../../system/redact.ts';
import { commitDateEnv, commitsToReplay, fetchForRebase, replay } from '../../system/replay.ts';
import { openProposalOf } from '../ticket.ts';
import type { Finished } from './finished.ts';

export interface Stack {
  head: string;
  /** Leash's own commits, those of the open proposal first. */
  commits: Proposal['commits'];
}

/** The same run always gives the same commits, so that publishing can be repeated. */
export async function buildStack(run: Finished): Promise<Stack> {
  const { host, ticket, loop, result } = run;
  const { trees, git } = host.repository;
  const waiting = [...result.changes];
  await host.repository.fetch([ticket.commit]);
  const stack = result.rebased ? { head: await rebased(run, waiting), commits: [] } : await carried(run);

  let steps = planSteps(loop);
  for (const change of waiting) {
    const index = steps.findIndex(({ id, kind }) => id === change.account.step && kind !== 'triage');
    const step = steps[index];
    if (!step) throw refusal(`the loop has no step "${change.account.step}" at that point`);
    steps = steps.slice(index + 1);
    const account = await recheck(run, step, stack.head, change);
    const patchId = await git.text(['patch-id', '--stable'], {
      input: await trees.patch(stack.head, change.verdict.tree),
    });
    stack.head = await trees.commit(
      change.verdict.tree,
      [stack.head],
      commitMessage(account),
      commitDateEnv(ticket.admittedAt),
    );
    stack.commits.push({ sha: stack.head, patchId: patchId.split(' ')[0] ?? '', change: account });
  }
  return stack;
}

async function carried({ host: { repository }, ticket, result }: Finished): Promise<Stack> {
  const proposal = openProposalOf(ticket);
  if (!proposal || result.carried !== 'kept') return { head: ticket.commit, commits: [] };
  await repository.fetch([proposal.base, ...proposal.commits.map(({ sha }) => sha)]);
  const commits = await reapply(repository.trees, proposal, ticket.commit, ticket.admittedAt);
  if (!commits) throw refusal('the open proposal does not apply');
  return { head: commits.at(-1)?.sha ?? ticket.commit, commits: [...commits] };
}

/** Takes one change from `waiting` for each conflict. */
async function rebased(run: Finished, waiting: GatedChange[]): Promise<string> {
  const { host, ticket, loop } = run;
  const { trees } = host.repository;
  const onto = ticket.request.tend?.rebaseOnto;
  const [step] = loop.steps;
  if (!onto || !step) throw refusal('no rebase was asked for');
  if (!(await fetchForRebase(host.repository, ticket.commit, onto))) {
    throw refusal(`the history that was rebased is out of reach, as it is once ${ticket.target} has moved off it`);
  }
  const commits = await commitsToReplay(trees, ticket.commit, onto);
  const head = await replay(trees, { commits, onto, time: ticket.admittedAt }, async ({ commit, paths }) => {
    const change = waiting.shift();
    if (change) await recheck(run, conflictStep(step, paths, 0), commit, change);
    return change?.verdict.tree ?? null;
  });
  if (!head) throw refusal('a conflict has no resolution');
  return head;
}

async function recheck(
  { host, ticket, config }: Finished,
  step: PlannedStep,
  parent: string,
  change: GatedChange,
): Promise<ChangeAccount> {
  const { trees } = host.repository;
  const { verdict, account } = change;
  if (!verdict.advance || verdict.runId !== ticket.runId) throw refusal('it has no passing verdict from this run');
  if (verdict.baseTree !== (await trees.of(parent))) throw refusal('its verdict is for another base');
  const tree = await trees.apply(parent, Buffer.from(change.patch, 'base64'));
  if (tree !== verdict.tree) throw refusal('its patch does not give the tree that was judged');
  const rules = rulesOf(step, config.protect, change.testFiles);
  const objection = await checkPatch(trees, parent, tree, rules, secretsIn(host.env), step.until);
  if (objection) throw refusal(objection.reason.replace(/\.$/, ''));
  return { ...account, editedTests: await editedTests(trees, parent, tree, rules) };
}

function refusal(why: string): LeashError {
  return new LeashError(`Publishing refused the work, and pushed nothing: ${why}.`);
}
