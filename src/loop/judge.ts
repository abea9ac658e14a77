// The gate, as one step meets it.

import { editedTests, type PatchRefusal, type PatchRules } from '../gate/patch.ts';
import { type PatchResult, type PatchUnderTest, testPatch } from '../gate/test-patch.ts';
import { type VerifierAnswer, verify } from '../gate/verifier.ts';
import type { ChangeAccount } from '../report/change.ts';
import type { Failure } from '../report/report.ts';
import { isRed } from '../report/report.ts';
import { clip } from '../report/text.ts';
import { countsOf, failedIn } from '../triage/cases.ts';
import type { Triage } from '../triage/triage.ts';
import { type PlannedStep, rulesOf } from './plan.ts';
import { type Brief, describeTask, type Red } from './prompts.ts';
import type { GatedChange, Verdict } from './result.ts';
import type { Site } from './site.ts';
import type { Workshop } from './workshop.ts';

/** One step's task, where it starts, and what it is measured against. */
export interface Assignment {
  step: PlannedStep;
  site: Site;
  brief: Brief;
  /** The suite before the step, if its gate includes the suite. */
  before: Triage | null;
  /** The files in which tests are known to be. */
  testFiles: string[];
  targets: Failure[];
  /** What is known to fail, besides the targets. */
  red?: readonly Red[];
  /** A patch to start from. */
  seed?: Uint8Array;
  /** A rule of this task alone: why a tree is refused, or null. */
  objectTo?: (tree: string) => Promise<string | null>;
}

/** What an iteration left, and what the stages that need no model made of it. */
export interface Candidate {
  tree: string;
  summary: string;
  examination: PatchResult;
}

const EVIDENCE_KEPT = 10;
const TEXT_KEPT = 1500;
// What is held back for the verifier assumes a diff and results of about this size.
const USUAL_REVIEW_BYTES = 8000;

export class Judge {
  readonly rules: PatchRules;
  /** A tree is put to the verifier once, so that asking again cannot get a better answer. */
  private readonly answers = new Map<string, VerifierAnswer>();

  constructor(
    private readonly shop: Workshop,
    private readonly assignment: Assignment,
  ) {
    this.rules = rulesOf(assignment.step, shop.protect, assignment.testFiles);
  }

  async examine(tree: string): Promise<PatchResult> {
    const reason = await this.assignment.objectTo?.(tree);
    if (!reason) return testPatch(this.shop, this.submission(tree));
    const refusal: PatchRefusal = { stage: 'patch', reason, paths: [] };
    return { refusal, fixed: [], failing: [], after: null, results: '', caveats: [], overfitWarnings: [] };
  }

  async verdictUsd(): Promise<number> {
    const { brief, targets } = this.assignment;
    const bytes = Buffer.byteLength(describeTask(brief, targets)) + USUAL_REVIEW_BYTES;
    return (await this.shop.agent()).verifierReserveUsd(await this.model(), bytes);
  }

  /** Judges the candidate against only those targets that it mends. */
  async verify(candidate: Candidate, bounds: { usd: number; deadline: number }): Promise<VerifierAnswer> {
    const { shop } = this;
    const { tree, examination } = candidate;
    const answer =
      this.answers.get(tree) ??
      (await verify(shop, await shop.agent(), this.submission(tree), examination, {
        ...bounds,
        task: describeTask(this.assignment.brief, this.mendedBy(candidate)),
        model: await this.model(),
        instructions: (await shop.verifier())?.instructions,
      }));
    this.answers.set(tree, answer);
    return answer;
  }

  verdict(tree: string, advance: boolean, reason: string): Verdict {
    return { runId: this.shop.runId, baseTree: this.assignment.site.tree, tree, advance, reason };
  }

  async toChange(
    candidate: Candidate,
    verdict: Verdict,
    cost: Pick<ChangeAccount, 'iterations' | 'spentUsd'>,
  ): Promise<GatedChange> {
    const { step, site, before, testFiles } = this.assignment;
    const { trees } = this.shop.checkouts;
    const { tree, summary, examination } = candidate;
    const mended = this.mendedBy(candidate);
    const account: ChangeAccount = {
      step: step.id,
      needs: step.needs,
      fixes: mended.map(({ id, name }) => ({ id, name })),
      evidence: mended.slice(0, EVIDENCE_KEPT).map((fix) => ({ ...fix, message: clip(fix.message, TEXT_KEPT) })),
      summary: clip(summary, TEXT_KEPT),
      verdict: clip(verdict.reason, TEXT_KEPT),
      until: step.until ?? null,
      before: before?.counts ?? null,
      after: examination.after && countsOf(examination.after),
      editedTests: await editedTests(trees, site.commit, tree, this.rules),
      caveats: examination.caveats,
      signs: examination.overfitWarnings,
      ...cost,
    };
    return { patch: (await trees.patch(site.tree, tree)).toString('base64'), verdict, testFiles, account };
  }

  private mendedBy({ examination }: Candidate): Failure[] {
    return this.assignment.targets.filter(({ id }) => examination.fixed.includes(id));
  }

  private async model(): Promise<string> {
    return (await this.shop.verifier())?.model ?? this.assignment.step.model;
  }

  private submission(tree: string): PatchUnderTest {
    const { step, site, before, targets } = this.assignment;
    const wanted = new Set(targets.map(({ id }) => id));
    const unstable = before?.failures.filter((failure) => !isRed(failure)) ?? [];
    const excused = [...unstable, ...this.shop.quarantine].flatMap(({ id }) =>
      id === null || wanted.has(id) ? [] : id,
    );
    const tests = before && {
      before: before.run,
      targets: failedIn(before.run).filter(({ id }) => wanted.has(id)),
      isExcused: ({ id }: { id: string }) => excused.includes(id),
    };
    return { base: site.commit, tree, rules: this.rules, until: step.until, tests: tests ?? undefined };
  }
}
