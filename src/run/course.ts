// The course of a run's work: look, bring the open proposal along, then take the steps.
import { MAX_PATCH_BYTES } from '../gate/patch.ts';
import { carry } from '../loop/carry.ts';
import { runPipeline } from '../loop/pipeline.ts';
import { type PlannedStep, planSteps, planWarnings } from '../loop/plan.ts';
import type { Background } from '../loop/prompts.ts';
import { rebase } from '../loop/rebase.ts';
import { passed, type StepResult } from '../loop/result.ts';
import type { Site } from '../loop/site.ts';
import type { Workshop } from '../loop/workshop.ts';
import type { Failure } from '../report/report.ts';
import { LeashError } from '../system/errors.ts';
import { findSecret } from '../system/redact.ts';
import { shell } from '../system/workspace.ts';
import { paceFrom, paceSchema } from '../triggers/interval.ts';
import { isSelfPaced, type Job } from './equip.ts';
import { type Conclusion, conclude } from './outcome.ts';
import { type Standing, standingOf } from './standing.ts';
import { survey, withCulprits } from './survey.ts';
import { openProposalOf, type WorkResult } from './ticket.ts';

const NOT_RUNNABLE = [126, 127];
const CULPRIT_SHARE_OF_TIME = 0.15;

/** Fills `result` in as it goes, so that an interrupted run still reports what it had found. */
export class Course {
  private readonly steps: PlannedStep[];
  private readonly results: StepResult[] = [];
  private start: Site;
  private stillMended: string[] = [];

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
    this.result.report.notes.push(...planWarnings(this.steps));
    Object.assign(this.result.report, await this.conclusion());
  }

  private async conclusion(): Promise<Conclusion> {
    if (!(await this.conditionHolds())) return { outcome: 'skipped', reason: "The loop's `if` found nothing to do." };
    if (await this.goalIsMet(this.base)) {
      if (openProposalOf(this.job.ticket)) this.result.carried = 'obsolete';
      return { outcome: 'clean', reason: 'The goal is already met.' };
    }
    await this.look();
    await this.bringProposalAlong();
    if (this.start !== this.base && (await this.goalIsMet(this.start))) {
      return { outcome: 'skipped', reason: 'The open proposal already meets the goal.' };
    }
    await this.rebaseIfAsked();
    if (this.results.every(passed)) await this.takeSteps();
    await this.collect();

    const { report, observations, rebased, changes } = this.result;
    if (rebased && changes.length === 0) return { outcome: 'proposed', reason: 'Rebased the branch.' };
    return conclude({
      failures: report.failures,
      results: this.results,
      standing: (failure) => this.standing(failure),
      answersForTests: this.answersForTests(),
      quarantining: observations?.unstable.length ?? 0,
    });
  }

  private async conditionHolds(): Promise<boolean> {
    const condition = this.job.loop.if;
    if (condition === undefined) return true;
    const { code, output } = await (await this.base.checkout()).workspace.run({ argv: shell(condition) });
    if (code === null || NOT_RUNNABLE.includes(code))
      throw new LeashError(`The loop's \`if\` could not be run: ${output}`);
    return code === 0;
  }

  private async goalIsMet(site: Site): Promise<boolean> {
    const until = this.job.ticket.request.task?.until;
    return until !== undefined && (await site.run(until)).code === 0;
  }

  private async look(): Promise<void> {
    const { host, ticket } = this.job;
    const found = await survey(this.shop, host.repository, ticket, this.base, this.answersForTests());
    const { report } = this.result;
    if (!found) return void report.notes.push('No test suite could be run, so no test guards against breakage.');
    this.result.observations = found.observations;
    Object.assign(report, { tests: found.triage.counts, failures: found.triage.failures });
    report.notes.push(...found.triage.notes);
  }

  private async bringProposalAlong(): Promise<void> {
    const { ticket } = this.job;
    const proposal = openProposalOf(ticket);
    if (!proposal) return;
    this.shop.progress.phase(`Retesting the open proposal on ${proposal.branch}`);
    const carried = await carry(this.shop.checkouts.trees, proposal, this.base, ticket.admittedAt);
    this.result.carried = carried.fate;
    if (carried.fate !== 'kept')
      return void this.result.report.notes.push(`The proposal on ${proposal.branch}: ${carried.why}`);
    this.start = carried.site;
    this.stillMended = carried.mends;
  }

  private async rebaseIfAsked(): Promise<void> {
    const { host, ticket, loop } = this.job;
    const onto = ticket.request.tend?.rebaseOnto;
    const [step] = loop.steps;
    if (!onto || !step) return;
    if (!(await host.repository.mergeBase(ticket.commit, onto)))
      throw new LeashError('The branch shares no history with its base.');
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
      background: this.background(),
      earnsFix: (failure: Failure): boolean => this.standing(failure) === 'fresh',
      known: this.result.report.failures,
      seed: savedPatch ? await host.repository.git.bytes(['cat-file', 'blob', savedPatch]) : undefined,
    };
    this.results.push(...(await runPipeline(this.shop, pipeline)));
  }

  private async findCulprits(): Promise<void> {
    const { host, ticket, loop } = this.job;
    const { report } = this.result;
    const wanted = (failure: Failure): boolean => failure.class === 'real' && this.standing(failure) === 'fresh';
    if (this.shop.capUsd === 0 || !this.steps.some(({ kind }) => kind === 'fix-tests') || !report.failures.some(wanted))
      return;
    // A missing key should be heard of now, not after the search.
    await this.shop.agent();
    const triage = { ...(await this.base.triage()), failures: report.failures, notes: report.notes };
    const search = {
      head: ticket.commit,
      lastGreen: ticket.lastGreen,
      wanted,
      timeMs: loop.limits.timeMs * CULPRIT_SHARE_OF_TIME,
    };
    const { failures, notes } = await withCulprits(this.shop, host.repository, triage, search);
    Object.assign(report, { failures, notes });
  }

  private async collect(): Promise<void> {
    const { result, results } = this;
    const isProposal = results.every(passed);
    result.changes = isProposal ? results.flatMap(({ change }) => change ?? []) : [];
    result.rebased &&= isProposal;
    result.unmended = results.flatMap(({ unmended }) => unmended ?? []);
    result.savedPatch = isProposal ? null : await this.bestPatch();
    const output = results.findLast((step) => step.output)?.output;
    if (output && isSelfPaced(this.job)) result.pace = paceFrom(paceSchema.parse(output), new Date());

    const fixed = new Set(result.changes.flatMap(({ account }) => account.fixes.map(({ id }) => id)));
    const isLeft = (failure: Failure): boolean =>
      failure.class === 'real' && !fixed.has(failure.id) && this.standing(failure) !== 'proposed';
    result.report.remaining = result.report.failures.filter(isLeft).map(({ name }) => name);
    result.report.steps = results.map(({ report }) => report);
  }

  private async bestPatch(): Promise<string | null> {
    const tree = this.results.findLast((step) => step.tree)?.tree;
    if (!tree || this.job.ticket.request.tend?.rebaseOnto) return null;
    const patch = await this.shop.checkouts.trees.patch(this.start.tree, tree);
    const mayKeep =
      patch.length > 0 && patch.length <= MAX_PATCH_BYTES && !findSecret(patch.toString(), this.shop.secrets);
    return mayKeep ? patch.toString('base64') : null;
  }

  private background(): Background {
    const { guidance, payload, tend } = this.job.ticket.request;
    const threads = tend?.threads.map(({ path, line, text }) => ({
      label: 'review-comment',
      text: `${path}${line ? `:${line}` : ''}\n${text}`,
    }));
    return { guidance, data: [...(payload ? [{ label: 'message', text: payload }] : []), ...(threads ?? [])] };
  }

  private standing(failure: Failure): Standing {
    return standingOf(failure, this.job.ticket, this.stillMended);
  }

  private answersForTests(): boolean {
    return this.steps.some(({ kind }) => kind === 'triage' || kind === 'fix-tests');
  }
}
