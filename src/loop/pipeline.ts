// A loop's steps, one after another, each on the tree that the last one proved.
import { findRegressions } from '../gate/compare.ts';
import type { Failure, StepReport } from '../report/report.ts';
import { listSome } from '../report/text.ts';
import type { Triage } from '../triage/triage.ts';
import { edgeRefusal } from './edge.ts';
import { NO_MONEY, stopped, toEnding } from './ending.ts';
import { iterate } from './iterate.ts';
import type { PlannedStep } from './plan.ts';
import type { Background, Red } from './prompts.ts';
import { passed, type StepResult, withoutAgent } from './result.ts';
import { newlyRed, type Site, testFilesOf } from './site.ts';
import type { Workshop } from './workshop.ts';

export interface Pipeline {
  steps: readonly PlannedStep[];
  start: Site;
  background: Background;
  /** Whether a real failure may be paid for: it is not parked, turned down or already proposed. */
  earnsFix: (failure: Failure) => boolean;
  /** The failures of the commit under test, of which more is known than later triage finds out, such as culprits. */
  known: readonly Failure[];
  /** What the first step's command is known to print. */
  red: readonly Red[];
  /** A patch for the first step to start from. */
  seed?: Uint8Array;
}

/** A result for every step. Their changes may be proposed only if all of them passed. */
export async function runPipeline(shop: Workshop, pipeline: Pipeline): Promise<StepResult[]> {
  const run = new PipelineRun(shop, pipeline, await pipeline.start.triageIfAny());
  for (const step of pipeline.steps) await run.take(step);
  await run.checkTheWhole();
  return run.results;
}

class PipelineRun {
  readonly results: StepResult[] = [];
  /** Steps that changed nothing, and behind which nothing changed. */
  private readonly idle = new Set<string>();
  private site: Site;

  constructor(
    private readonly shop: Workshop,
    private readonly pipeline: Pipeline,
    private readonly baseline: Triage | null,
  ) {
    this.site = pipeline.start;
  }

  async take(step: PlannedStep): Promise<void> {
    const result = await this.resultOf(step).catch((error: unknown): StepResult => {
      const { outcome, reason, stop } = toEnding(error);
      return { ...withoutAgent(step, outcome, reason, stop), tree: this.site.tree };
    });
    this.results.push(result);
    const isIdle = step.kind !== 'triage' && !result.change && step.needs.every((need) => this.idle.has(need));
    if (isIdle) this.idle.add(step.id);
    if (passed(result) && result.tree && result.report.iterations > 0) {
      this.site = await this.site.next(result.tree, step.id);
    }
  }

  /** Each gate judged one step. Only the suite on the last tree shows whether together they broke something. */
  async checkTheWhole(): Promise<void> {
    const last = this.results.at(-1);
    const isProposal = this.results.every(passed) && this.site.tree !== this.pipeline.start.tree;
    if (!last || !this.baseline || !isProposal || this.results.length === 1) return;
    const fault = await this.findBreakage(this.baseline).catch(toEnding);
    if (fault) last.report = { ...last.report, ...fault };
  }

  private async findBreakage(baseline: Triage): Promise<Partial<StepReport> | null> {
    const after = await this.site.triage();
    const broken = newlyRed(baseline, after).map(({ name }) => name);
    if (broken.length > 0) return stopped('needs-human', `The steps leave new failures: ${listSome(broken)}.`);

    const edited = this.results.flatMap(({ change }) => change?.account.editedTests ?? []);
    const lost = findRegressions(baseline.run, after.run, {
      isExcused: () => false,
      isEdited: ({ file }) => (file === null ? edited.length > 0 : edited.includes(file)),
      wasHidden: () => true,
    }).flatMap(({ kind, test }) => (kind === 'fails' ? [] : test.name));
    return lost.length > 0 ? stopped('needs-human', `After the steps, these no longer run: ${listSome(lost)}.`) : null;
  }

  private async resultOf(step: PlannedStep): Promise<StepResult> {
    const upstream = (need: string): StepResult | undefined => this.results.find(({ report }) => report.id === need);
    const [refusal] = step.needs.flatMap((need) => edgeRefusal(need, upstream(need), this.shop.runId) ?? []);
    if (refusal) return withoutAgent(step, 'stopped', refusal, 'edge');
    if (!this.results.every(passed)) return withoutAgent(step, 'skipped', 'An earlier step did not pass.');
    if (step.needs.length > 0 && step.needs.every((need) => this.idle.has(need))) {
      return this.unchanged(step, 'The steps that it needs changed nothing.');
    }
    if (step.kind === 'triage') return this.unchanged(step, 'The failures were triaged.');

    const before = await this.suiteBefore(step);
    const targets = before ? this.targetsOf(step, before) : [];
    if (step.kind !== 'task' && targets.length === 0) return this.unchanged(step, 'No failure needs a fix.');
    if (this.shop.capUsd === 0) {
      return step.kind === 'task'
        ? withoutAgent(step, 'stopped', NO_MONEY, 'spend')
        : withoutAgent(step, 'failing', NO_MONEY);
    }

    const { background, red, seed } = this.pipeline;
    const isFirst = this.results.length === 0;
    const summaries = step.needs.map((need) => ({
      label: `summary-of-${need}`,
      text: `${upstream(need)?.report.reason}`,
    }));
    const prompt = step.prompt ?? (step.skill && `Carry out the saved command ${step.skill}.`);
    await this.site.ready();
    return iterate(this.shop, {
      step,
      site: this.site,
      brief: { ...step, ...background, prompt, data: [...background.data, ...summaries] },
      before,
      testFiles: testFilesOf(before ?? this.baseline),
      targets,
      red: isFirst ? red : undefined,
      seed: isFirst ? seed : undefined,
    });
  }

  /** Only the last task answers for the suite: an earlier one may leave it red for a later step to mend. */
  private async suiteBefore(step: PlannedStep): Promise<Triage | null> {
    if (step.kind === 'fix-tests') return this.site.triage();
    if (step.kind === 'fix-broken') return this.baseline && this.site.triage();
    return step === this.pipeline.steps.at(-1) ? this.site.triageIfAny() : null;
  }

  private targetsOf({ kind }: PlannedStep, before: Triage): Failure[] {
    if (kind === 'task') return [];
    const broken = this.baseline ? newlyRed(this.baseline, before) : [];
    const isWanted = (failure: Failure): boolean =>
      broken.includes(failure) || (kind === 'fix-tests' && this.pipeline.earnsFix(failure));
    const culpritOf = ({ id }: Failure): string | null =>
      this.pipeline.known.find((known) => known.id === id)?.culprit ?? null;
    return before.failures
      .filter((failure) => failure.class === 'real' && isWanted(failure))
      .map((failure) => ({ ...failure, culprit: culpritOf(failure) }));
  }

  private unchanged(step: PlannedStep, reason: string): StepResult {
    const { tree } = this.site;
    const verdict = { runId: this.shop.runId, baseTree: tree, tree, advance: true, reason };
    return { ...withoutAgent(step, 'clean', reason), tree, verdict };
  }
}
