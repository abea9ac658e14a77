// A loop's steps, one after another, each on the tree that the last one proved.

import { findWorsenings, isInFiles } from '../gate/compare.ts';
import { type Failure, wasWorkedOn } from '../report/report.ts';
import { includesTarget, type Target } from '../report/target.ts';
import { listSome } from '../report/text.ts';
import { newlyRed } from '../triage/newly-red.ts';
import type { Triage } from '../triage/triage.ts';
import type { RunContext } from './context.ts';
import { reasonToRefuseEdge } from './edge.ts';
import { type Ending, NO_MONEY, stopped, toEnding } from './ending.ts';
import { tryFixCommands } from './fix-commands.ts';
import { iterate } from './iterate.ts';
import { keptFor } from './kept.ts';
import { OutageControl } from './outage-control.ts';
import type { Background, FailureText } from './prompts.ts';
import { type ProvenPatch, passed, type StepResult, withoutAgent } from './result.ts';
import { type Revision, testFilesOf } from './revision.ts';
import type { FoundTarget, PlannedStep, StepInput } from './step-kind.ts';

export interface Pipeline {
  steps: readonly PlannedStep[];
  /** The commit under test. `start` may have an open proposal on top of it. */
  base: string;
  start: Revision;
  background: Background;
  /** Whether a target may be paid for: it is not parked, turned down or already proposed. */
  isEligible: (target: Target) => boolean;
  /** The failures of the commit under test, with the culprits that were found for them. */
  known: readonly Failure[];
  /** What the first step's command is known to print. */
  alsoFailing: readonly FailureText[];
  /** A patch for the first step to start from. */
  savedPatch?: Uint8Array;
}

const OUTPUT_SHOWN = 2000;

/** A result for every step. Their patches may be proposed only if all of them passed. */
export async function runPipeline(context: RunContext, pipeline: Pipeline): Promise<StepResult[]> {
  const run = new PipelineRun(context, pipeline, await pipeline.start.triageIfAny());
  for (const step of pipeline.steps) await run.runStep(step);
  await run.checkFinalTree();
  return run.results;
}

class PipelineRun {
  readonly results: StepResult[] = [];
  /** Steps that changed nothing, and that follow only such steps. */
  private readonly idle = new Set<string>();
  private readonly outages: OutageControl;
  private at: Revision;

  constructor(
    private readonly context: RunContext,
    private readonly pipeline: Pipeline,
    private readonly baseline: Triage | null,
  ) {
    this.at = pipeline.start;
    this.outages = new OutageControl(context, pipeline.start.commit);
  }

  async runStep(step: PlannedStep): Promise<void> {
    const result = await this.resultOf(step).catch((error: unknown) => this.endedBy(error, step));
    this.results.push(result);
    const isIdle = step.kind.usesModel && !result.proven && step.needs.every((need) => this.idle.has(need));
    if (isIdle) this.idle.add(step.id);
    if (passed(result) && result.tree && (wasWorkedOn(result.report) || result.proven)) {
      this.at = await this.at.next(result.tree, step.id);
    }
  }

  /** Each gate judged one step. Only the suite on the last tree shows whether together they broke something. */
  async checkFinalTree(): Promise<void> {
    const last = this.results.at(-1);
    const isProposal = this.results.every(passed) && this.at.tree !== this.pipeline.start.tree;
    if (!last || !isProposal || this.results.length === 1) return;
    const ending = await this.findBreakage().catch(toEnding);
    if (ending) last.report = { ...last.report, ...ending };
  }

  private async findBreakage(): Promise<Ending | null> {
    const { baseline, context, pipeline } = this;
    const after = baseline && (await this.at.triage());
    const tests = baseline && after ? newlyRed(baseline, after) : [];
    const checks = context.checks.length > 0 ? newlyRed(await pipeline.start.checks(), await this.at.checks()) : [];
    const broken = (await this.outages.brokenBySteps(this.at, [...tests, ...checks])).map(({ name }) => name);
    if (broken.length > 0) return stopped('needs-human', `The steps leave new failures: ${listSome(broken)}.`);
    if (!baseline || !after) return null;

    const edited = this.results.flatMap(({ proven }) => proven?.change.editedTests ?? []);
    const lost = findWorsenings(baseline.run, after.run, {
      isExcused: () => false,
      isEdited: isInFiles(edited),
      wasHidden: () => true,
    }).flatMap(({ kind, test }) => (kind === 'fails' ? [] : test.name));
    return lost.length > 0 ? stopped('needs-human', `After the steps, these no longer run: ${listSome(lost)}.`) : null;
  }

  private async resultOf(step: PlannedStep): Promise<StepResult> {
    const { context, pipeline } = this;
    const [refusal] = step.needs.flatMap((need) => reasonToRefuseEdge(need, this.resultFor(need), context.runId) ?? []);
    if (refusal) return withoutAgent(step, 'stopped', refusal, 'edge');
    if (!this.results.every(passed)) return withoutAgent(step, 'skipped', 'An earlier step did not pass.');
    if (step.needs.length > 0 && step.needs.every((need) => this.idle.has(need))) {
      return this.unchanged(step, 'The steps that it needs changed nothing.');
    }
    if (!step.kind.usesModel) return this.withNothingToFix(step, 'The failures were triaged.');

    const targets = await this.targetsOf(step);
    if (!targets.some(({ kind }) => kind === 'check')) return this.withModel(step, targets);
    const { proven, note } = await tryFixCommands(context, await this.inputFor(step, targets), pipeline.base);
    const result = await (proven ? this.afterFixCommands(step, targets, proven) : this.withModel(step, targets)).catch(
      (error: unknown) => this.endedBy(error, step),
    );
    return { ...result, notes: [...(note ? [note] : []), ...(result.notes ?? [])] };
  }

  /** The model gets only what the checks' own commands have left, and starts from their commit. */
  private async afterFixCommands(
    step: PlannedStep,
    targets: readonly FoundTarget[],
    first: ProvenPatch,
  ): Promise<StepResult> {
    const { verdict, change } = first;
    const alone = { ...withoutAgent(step, 'proposed', change.summary), tree: verdict.tree, verdict, proven: first };
    if (step.until === undefined && targets.every((target) => includesTarget(change.targets, target))) return alone;

    const before = this.at;
    this.at = await before.next(verdict.tree, change.summary);
    const rest = await this.targetsOf(step)
      .then((left) => this.withModel(step, left))
      .catch((error: unknown) => this.endedBy(error, step));
    if (rest.proven) return { ...rest, provenFirst: first };
    this.at = before;
    if (passed(rest)) return alone;
    // A model's patch that is kept needs this commit under it. The next run makes that again, at no cost.
    const mustWait = rest.kept !== undefined || rest.report.stop === 'cancelled' || step.until !== undefined;
    if (mustWait || change.targets.length === 0) return rest;
    const report = { ...rest.report, outcome: alone.report.outcome };
    return { ...alone, report, unfixed: rest.unfixed, notes: [`The rest got no fix. ${rest.report.reason}`] };
  }

  private async withModel(step: PlannedStep, targets: FoundTarget[]): Promise<StepResult> {
    const { context } = this;
    if (step.kind.needs === 'targets' && targets.length === 0) {
      return this.withNothingToFix(step, 'No failure needs a fix.');
    }
    const kept = keptFor(context, step);
    // Finishing a verified patch costs nothing.
    if (context.capUsd === 0 && kept?.progress.stage !== 'verified') {
      return targets.length > 0
        ? withoutAgent(step, 'failing', NO_MONEY)
        : withoutAgent(step, 'stopped', NO_MONEY, 'spend');
    }

    // This check only saves paying for a patch that cannot be proved.
    await (kept ? this.at.setUp() : this.at.prepareCleanRoom());
    const input = await this.inputFor(step, targets);
    const choice = (await step.kind.chooseTargets?.(context, input)) ?? { targets, notes: [] };
    const { notes } = choice;
    if ('targets' in choice) return { ...(await iterate(context, { ...input, targets: choice.targets })), notes };
    if (choice.isShortOfTime) return { ...withoutAgent(step, 'stopped', choice.reason, 'time'), notes };
    return { ...(await this.withNothingToFix(step, choice.reason)), notes };
  }

  private async inputFor(step: PlannedStep, targets: FoundTarget[]): Promise<StepInput> {
    const { pipeline } = this;
    // An earlier task may leave the suite red for a later step to fix.
    const guardsSuite = targets.length > 0 || step === pipeline.steps.at(-1);
    const suiteBefore = guardsSuite ? await this.at.triageIfAny() : null;
    const later = pipeline.steps.slice(pipeline.steps.indexOf(step) + 1);
    const guardsChecks = guardsSuite || !later.some(({ kind }) => kind.usesModel && kind.needs === 'targets');
    const { alsoFailing, savedPatch } = pipeline;
    return {
      step,
      at: this.at,
      targets,
      background: this.backgroundFor(step),
      suiteBefore,
      checksBefore: guardsChecks ? await this.at.checks() : undefined,
      testFiles: testFilesOf(suiteBefore ?? this.baseline),
      ...(this.results.length === 0 && { alsoFailing, savedPatch }),
    };
  }

  private async targetsOf({ kind }: PlannedStep): Promise<FoundTarget[]> {
    const { start, isEligible, known } = this.pipeline;
    const withCulprit = (target: FoundTarget): FoundTarget => {
      const culprit = known.find(({ id }) => id === target.id)?.culprit ?? null;
      return { ...target, failure: { ...target.failure, culprit } };
    };
    const found = await kind.findTargets(this.at, start);
    const fixable = found.filter((target) => target.isFixable);
    const newlyFailing = fixable.filter((target) => target.fromEarlierStep);
    const broken = await this.outages.brokenBySteps(this.at, newlyFailing);
    return fixable
      .filter((target) => (target.fromEarlierStep ? broken.includes(target) : isEligible(target)))
      .map(withCulprit);
  }

  private backgroundFor({ needs }: PlannedStep): Background {
    const { guidance, data } = this.pipeline.background;
    const summaries = needs.map((need) => ({
      label: `summary-of-${need}`,
      text: `${this.resultFor(need)?.report.reason}`,
    }));
    return { guidance, data: [...data, ...summaries] };
  }

  /** Such a step gets no agent, but it has not passed while its `until` fails. */
  private async withNothingToFix(step: PlannedStep, reason: string): Promise<StepResult> {
    const exit = step.until === undefined ? null : await this.at.run(step.until);
    if (!exit || exit.code === 0) return this.unchanged(step, reason);
    const failure = `${reason} But \`${step.until}\` fails. To have that fixed, give it to a step with a \`prompt\`.`;
    const output = exit.output.slice(-OUTPUT_SHOWN);
    return { ...withoutAgent(step, 'failing', `${failure}\n${output}`.trim()), tree: this.at.tree };
  }

  private endedBy(error: unknown, step: PlannedStep): StepResult {
    const { outcome, reason, stop } = toEnding(error);
    return { ...withoutAgent(step, outcome, reason, stop), tree: this.at.tree };
  }

  private unchanged(step: PlannedStep, reason: string): StepResult {
    const { tree } = this.at;
    const verdict = { runId: this.context.runId, baseTree: tree, tree, advance: true, reason };
    return { ...withoutAgent(step, 'clean', reason), tree, verdict };
  }

  private resultFor(stepId: string): StepResult | undefined {
    return this.results.find(({ report }) => report.id === stepId);
  }
}
