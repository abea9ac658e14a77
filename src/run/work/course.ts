// The course of a run's work: look, bring the open proposal along, then take the steps.
import { findLoop } from '../../config/config.ts';
import { carry } from '../../loop/carry.ts';
import { runPipeline } from '../../loop/pipeline.ts';
import { isRebaseStep, type PlannedStep, planSteps, planWarnings } from '../../loop/plan.ts';
import type { Red } from '../../loop/prompts.ts';
import { rebase } from '../../loop/rebase.ts';
import { passed, type StepResult } from '../../loop/result.ts';
import type { Site } from '../../loop/site.ts';
import type { Workshop } from '../../loop/workshop.ts';
import type { Failure } from '../../report/report.ts';
import { readPatch } from '../../state/store.ts';
import { LeashError } from '../../system/errors.ts';
import { fetchForRebase } from '../../system/replay.ts';
import { shell } from '../../system/workspace.ts';
import { type Conclusion, conclude } from '../outcome.ts';
import { type Standing, standingOf } from '../standing.ts';
import { survey, withCulprits } from '../survey.ts';
import { openProposalOf, type WorkResult } from '../ticket.ts';
import { backgroundOf, turnedDown } from './background.ts';
import type { Job } from './equip.ts';
import { harvest } from './harvest.ts';

const NOT_RUNNABLE = [126, 127];
const CULPRIT_SHARE_OF_TIME = 0.15;
const NO_MESSAGE =
  'feedback needs a message. Start it with a webhook that has a body, or comment `/loop-run feedback` on an issue.';

/** Fills `result` in as it goes, so that an interrupted run still reports what it had found. */
export class Course {
  private readonly steps: PlannedStep[];
  private readonly results: StepResult[] = [];
  private start: Site;
  private stillMended: string[] = [];
  /** What the goal's command last printed. */
  private unmet: Red[] = [];

  constructor(
    private readonly job: Job,
    private readonly shop: Workshop,
    private readonly base: Site,
    private readonly result: WorkResult,
  ) {
    const { tend } = job.ticket.request;
    this.steps = tend?.threads.length === 0 ? [] : planSteps(job.loop);
    this.start = base;
  }

  async run(): Promise<void> {
    this.result.report.notes.push(...planWarnings(this.job.loop));
    Object.assign(this.result.report, await this.conclusion());
  }

  private async conclusion(): Promise<Conclusion> {
    const needless = (await this.beforeLooking()) ?? (await this.afterLooking());
    if (needless) return needless;
    await this.rebaseIfAsked();
    if (this.steps.length > 0 && this.results.every(passed)) await this.takeSteps();
    await this.collect();

    const { report, observations, rebased, changes } = this.result;
    if (rebased && changes.every(({ account }) => isRebaseStep({ id: account.step }))) {
      return { outcome: 'proposed', reason: 'Rebased the branch.' };
    }
    if (this.steps.length === 0 && this.result.carried === 'kept' && !this.job.ticket.request.pullRequest) {
      return { outcome: 'proposed', reason: 'Brought the proposal up to date.' };
    }
    return conclude({
      failures: report.failures,
      results: this.results,
      standing: (failure) => this.standing(failure),
      answersForTests: this.answersForTests(),
      quarantining: observations?.unstable.length ?? 0,
    });
  }

  /** How the run ends if it need not even run the suite. */
  private async beforeLooking(): Promise<Conclusion | null> {
    const { ticket, loop } = this.job;
    const { task, payload, guidance } = ticket.request;
    if (loop.steps.some(({ uses }) => uses === 'feedback') && !payload && !guidance) throw new LeashError(NO_MESSAGE);
    if (!(await this.conditionsHold())) return { outcome: 'skipped', reason: "The loop's `if` found nothing to do." };
    if (await this.goalIsMet(this.base)) {
      if (openProposalOf(ticket)) this.result.carried = 'obsolete';
      return { outcome: 'clean', reason: 'The goal is already met.' };
    }
    const wasClosedHere = turnedDown(ticket).some(({ base }) => base === ticket.commit);
    if (task?.until === undefined || !wasClosedHere) return null;
    return { outcome: 'failing', reason: 'A person closed the proposal for this goal. `--retry` tries again.' };
  }

  /** How the run ends if the open proposal leaves the steps nothing to do. */
  private async afterLooking(): Promise<Conclusion | null> {
    await this.look();
    await this.bringProposalAlong();
    const { tend, pullRequest } = this.job.ticket.request;
    const isKept = this.result.carried === 'kept';
    if (isKept && (await this.goalIsMet(this.start))) {
      return { outcome: 'skipped', reason: 'The open proposal already meets the goal.' };
    }
    if (tend && !pullRequest && !isKept) {
      return { outcome: 'skipped', reason: 'The proposal has no place on this commit.' };
    }
    return null;
  }

  private async conditionsHold(): Promise<boolean> {
    const { config, loop, ticket } = this.job;
    const { continuedBy } = ticket.request;
    if (continuedBy && !(await this.holds(findLoop(config, continuedBy).if))) return false;
    return this.holds(loop.if);
  }

  private async holds(condition: string | undefined): Promise<boolean> {
    if (condition === undefined) return true;
    const { workspace } = await this.base.checkout();
    const { code, output } = await workspace.run({ argv: shell(condition) });
    if (code === null || NOT_RUNNABLE.includes(code)) {
      throw new LeashError(`The loop's \`if\` could not be run: ${output}`);
    }
    return code === 0;
  }

  private async goalIsMet(site: Site): Promise<boolean> {
    const until = this.job.ticket.request.task?.until;
    if (until === undefined) return false;
    const { code, output } = await site.run(until);
    this.unmet = [{ name: until, message: output }];
    return code === 0;
  }

  private async look(): Promise<void> {
    const { host, ticket } = this.job;
    const found = await survey(this.shop, host.repository, ticket, this.base, this.answersForTests());
    const { report } = this.result;
    if (!found) {
      report.notes.push('No test suite could be run, so no test guards against breakage.');
      return;
    }
    this.result.observations = found.observations;
    Object.assign(report, { tests: found.triage.counts, failures: found.triage.failures });
    report.notes.push(...found.triage.notes);
  }

  private async bringProposalAlong(): Promise<void> {
    const { ticket } = this.job;
    const proposal = openProposalOf(ticket);
    if (!proposal) return;
    this.shop.progress.phase(`Retesting the open proposal on ${proposal.branch}`);
    // A step's own gate runs its command, and the step can mend what fails. With no step, nothing else would.
    const until =
      this.steps.length === 0 ? proposal.commits.findLast(({ change }) => change.until)?.change.until : null;
    const carried = await carry(this.shop.checkouts.trees, proposal, this.base, ticket.admittedAt, until);
    this.result.carried = carried.fate;
    if (carried.fate !== 'kept') {
      this.result.report.notes.push(`The proposal on ${proposal.branch}: ${carried.why}`);
      return;
    }
    this.start = carried.site;
    this.stillMended = carried.mends;
  }

  private async rebaseIfAsked(): Promise<void> {
    const { host, ticket, loop } = this.job;
    const onto = ticket.request.tend?.rebaseOnto;
    const [step] = planSteps(loop);
    if (!onto || !step) return;
    if (!(await fetchForRebase(host.repository, ticket.commit, onto))) {
      throw new LeashError('The branch has commits with no history in its base, so a person must rebase it.');
    }
    const { results, site } = await rebase(this.shop, step, this.base, onto, ticket.admittedAt);
    this.results.push(...results);
    this.result.rebased = site !== null;
    this.start = site ?? this.start;
  }

  private async takeSteps(): Promise<void> {
    const { host, ticket } = this.job;
    const { savedPatch } = ticket.request;
    await this.findCulprits();
    const pipeline = {
      steps: this.steps,
      start: this.start,
      background: backgroundOf(ticket, this.result.carried === 'kept'),
      red: this.unmet,
      earnsFix: (failure: Failure): boolean => this.standing(failure) === 'fresh',
      known: this.result.report.failures,
      seed: savedPatch ? await readPatch(host.repository, savedPatch) : undefined,
    };
    this.results.push(...(await runPipeline(this.shop, pipeline)));
  }

  private async findCulprits(): Promise<void> {
    const { host, ticket, loop } = this.job;
    const { report } = this.result;
    const wanted = (failure: Failure): boolean => failure.class === 'real' && this.standing(failure) === 'fresh';
    const mayFix = this.shop.capUsd > 0 && this.steps.some(({ kind }) => kind === 'fix-tests');
    if (!mayFix || !report.failures.some(wanted)) return;
    // A missing key should be heard of now, not after the search.
    await this.shop.agent();
    const triage = { ...(await this.base.triage()), failures: report.failures, notes: report.notes };
    const search = {
      head: ticket.commit,
      lastGreen: ticket.lastGreen,
      seenAtHead: true,
      wanted,
      timeMs: loop.limits.timeMs * CULPRIT_SHARE_OF_TIME,
    };
    const { failures, notes } = await withCulprits(this.shop, host.repository, triage, search);
    Object.assign(report, { failures, notes });
  }

  private async collect(): Promise<void> {
    const { result, results } = this;
    Object.assign(result, await harvest(this.job, this.shop, this.start, results));
    result.rebased &&= results.every(passed);

    const fixed = new Set(result.changes.flatMap(({ account }) => account.fixes.map(({ id }) => id)));
    const isLeft = (failure: Failure): boolean =>
      failure.class === 'real' && !fixed.has(failure.id) && this.standing(failure) !== 'proposed';
    result.report.remaining = result.report.failures.filter(isLeft).map(({ name }) => name);
    result.report.steps = results.map(({ report }) => report);
  }

  private standing(failure: Failure): Standing {
    return standingOf(failure, this.job.ticket, this.stillMended, this.shop.secrets);
  }

  private answersForTests(): boolean {
    return this.steps.some(({ kind }) => kind === 'triage' || kind === 'fix-tests');
  }
}
