// Puts a run's commits where a person will see them: on a branch, and in a pull request.
import type { GitHub } from '../../github/github.ts';
import { closePullRequest, createPullRequest, updatePullRequest } from '../../github/pulls.ts';
import { isTask } from '../../report/change.ts';
import { describeProposal } from '../../report/pull-request.ts';
import type { Report } from '../../report/report.ts';
import { shortSha } from '../../report/text.ts';
import type { Proposal, State } from '../../state/state.ts';
import { BRANCH_PREFIX } from '../../state/state.ts';
import { readState, updateState } from '../../state/store.ts';
import { LeashError } from '../../system/errors.ts';
import { applyNews, catchUp } from '../proposals.ts';
import { openProposalOf, type Ticket } from '../ticket.ts';
import type { Finished } from './finished.ts';
import { pushBranch } from './push.ts';
import { buildStack, type Stack } from './stack.ts';

/** Writes into `report` as it goes, so that a branch is still reported when its pull request fails. */
export class Delivery {
  /** The proposal as it now stands, for the state. */
  proposal?: Proposal;
  /** Commits that passed every check, and could not be pushed. */
  unpushed?: Stack;

  constructor(
    private readonly run: Finished,
    private readonly report: Report,
  ) {}

  async deliver(): Promise<void> {
    const { ticket, loop, result } = this.run;
    const open = openProposalOf(ticket);
    const isRefresh = ticket.request.tend !== undefined && result.carried === 'kept' && open?.base !== ticket.commit;
    if (result.changes.length > 0 || result.rebased || isRefresh) {
      const stack = await buildStack(this.run);
      return loop.deliver === 'push' && ticket.request.pullRequest ? this.pushToTarget(stack) : this.propose(stack);
    }
    if (open && result.carried === 'obsolete' && ticket.footing === 'tip') return this.withdraw(open);
    if (open && result.carried === 'kept') return this.keepWaiting(open);
    const claimant = ticket.proposals.find(({ status }) => status === 'adopted' || status === 'open');
    if (claimant && this.report.outcome === 'skipped') this.show(claimant);
  }

  private async pushToTarget(stack: Stack): Promise<void> {
    const { host, ticket } = this.run;
    await this.push(ticket.target, ticket.commit, stack);
    this.report.branch = ticket.target;
    this.report.pullRequest = `${host.location?.webUrl}/pull/${ticket.request.pullRequest?.number}`;
  }

  private async propose(stack: Stack): Promise<void> {
    const { host, ticket, loop, result } = this.run;
    if (result.rebased) throw new LeashError('A rebase can only be delivered with `deliver: push`.');
    const state = await readState(host.repository);
    const news = await catchUp(host, state, ticket.runId);
    applyNews(state, news);
    const own = state.proposals.filter((each) => each.loop === loop.name && each.target === ticket.target);
    const objection = this.objectionTo(stack, own);
    if (objection) {
      this.report.outcome = 'skipped';
      this.report.reason = objection;
      return;
    }

    const { refs } = await host.repository.listRemote([`refs/heads/${BRANCH_PREFIX}*`, `refs/heads/${ticket.target}`]);
    const open = own.find(({ status }) => status === 'open');
    const branch = open?.branch ?? freeBranch(`${BRANCH_PREFIX}${loop.name}/${ticket.target}`, refs, state);
    const proposal: Proposal = {
      loop: loop.name,
      target: ticket.target,
      branch,
      status: 'open',
      base: ticket.commit,
      ...stack,
      pullRequest: open?.pullRequest ?? null,
      at: new Date().toISOString(),
    };
    // Recorded before the push: if this run dies, the next one knows the branch as Leash's own and opens no second.
    await updateState(host.repository, (latest) => {
      applyNews(latest, news);
      const isRecorded = latest.proposals.some((each) => each.branch === branch && each.head === stack.head);
      if (!isRecorded) latest.proposals.push(proposal);
    });
    await this.push(branch, open?.head ?? refs.get(`refs/heads/${branch}`) ?? null, stack);

    this.report.notes.push(...driftNotes(ticket, refs.get(`refs/heads/${ticket.target}`)));
    await this.present(proposal);
  }

  private objectionTo({ head, commits }: Stack, own: readonly Proposal[]): string | null {
    const seen = openProposalOf(this.run.ticket);
    const open = own.find(({ status }) => status === 'open');
    const closed = own.filter(({ status }) => status === 'closed');
    if (own.some((each) => each.head === head && each.status !== 'open')) {
      return 'This very proposal has already been merged, closed or taken over.';
    }
    if (open && open.head !== seen?.head && open.head !== head) return 'A later run has made a newer proposal.';
    if (closed.some((each) => each.head === seen?.head)) return 'A person closed the proposal during the run.';
    const turnedDown = closed.flatMap((each) => each.commits).filter(({ change }) => isTask(change));
    const isRepeat = commits.some(({ patchId }) => turnedDown.some((commit) => commit.patchId === patchId));
    return isRepeat && !this.run.ticket.request.retry ? 'A person has already turned this very change down.' : null;
  }

  private async push(branch: string, expected: string | null, stack: Stack): Promise<void> {
    this.run.host.progress.phase(`Pushing ${branch}`);
    this.unpushed = stack;
    await pushBranch(this.run.host, branch, expected, stack.head);
    this.unpushed = undefined;
  }

  /** A pull request that could not be opened before gets another try. */
  private async keepWaiting(open: Proposal): Promise<void> {
    if (open.pullRequest) this.show(open);
    else await this.present(open);
  }

  private async present(proposal: Proposal): Promise<void> {
    const { host, ticket } = this.run;
    this.proposal = proposal;
    this.show(proposal);
    if (!host.location) return;
    if (ticket.footing === 'unpushed') {
      this.report.notes.push(`Push ${ticket.target} and run again, which opens the pull request at no cost.`);
      return;
    }
    const range = [proposal.target, proposal.branch].map((name) => name.split('/').map(encodeURIComponent).join('/'));
    const byHand = `Open it yourself: ${host.location.webUrl}/compare/${range.join('...')}?expand=1`;
    const github = await host.github();
    try {
      const refusal = github
        ? await this.openOrUpdate(github, proposal)
        : 'GITHUB_TOKEN is not set, so no pull request was opened.';
      if (refusal) this.report.notes.push(refusal, byHand);
    } catch (error) {
      if (!proposal.pullRequest) this.report.notes.push(byHand);
      throw error;
    }
  }

  /** Returns GitHub's refusal, or null. */
  private async openOrUpdate(github: GitHub, proposal: Proposal): Promise<string | null> {
    const text = describeProposal({
      ...proposal,
      changes: proposal.commits.map(({ change }) => change),
      report: this.report,
    });
    const known = proposal.pullRequest && ({ kind: 'existing', pullRequest: proposal.pullRequest } as const);
    const opening =
      known ?? (await createPullRequest(github, { ...text, head: proposal.branch, base: proposal.target }));
    if (opening.kind === 'refused') return opening.reason;
    const { number, url } = opening.pullRequest;
    this.proposal = { ...proposal, pullRequest: { number, url } };
    this.show(this.proposal);
    if (opening.kind === 'existing') await updatePullRequest(github, number, text);
    return null;
  }

  private async withdraw(open: Proposal): Promise<void> {
    const { host, ticket } = this.run;
    const ref = `refs/heads/${open.branch}`;
    // A person may have committed to it since the run began.
    if ((await host.repository.listRemote([ref])).refs.get(ref) !== open.head) return;
    const github = await host.github();
    if (open.pullRequest) {
      if (!github) return;
      const why = `This is no longer needed at ${shortSha(ticket.commit)}, so Leash closed it.`;
      await closePullRequest(github, open.pullRequest.number, why);
    }
    this.proposal = { ...open, status: 'done' };
  }

  private show({ branch, pullRequest }: Proposal): void {
    Object.assign(this.report, { branch, pullRequest: pullRequest?.url ?? null });
  }
}

function driftNotes({ target, commit, footing }: Ticket, tip: string | undefined): string[] {
  if (!tip || tip === commit) return [];
  if (footing === 'ahead') {
    return [
      `This proposal also holds your commits after ${shortSha(tip)}, which ${target} on the remote lacks. No gate judged them.`,
    ];
  }
  return [
    `The head of ${target} has moved to ${shortSha(tip)}. This proposal stays on ${shortSha(commit)}, the commit that was tested.`,
  ];
}

/** The first name that is unused, or holds only an old proposal that has served its purpose. */
function freeBranch(stem: string, refs: Map<string, string>, { proposals }: State): string {
  for (let number = 1; ; number++) {
    const branch = number === 1 ? stem : `${stem}-${number}`;
    const head = refs.get(`refs/heads/${branch}`);
    const isSpent = proposals.some((each) => each.branch === branch && each.status === 'done' && each.head === head);
    if (head === undefined || isSpent) return branch;
  }
}
