// The agent, as one step uses it: the same checkout throughout, and one process for each iteration.
import type { AgentResult } from '../agent/agent.ts';
import type { StepReport } from '../report/report.ts';
import { shell } from '../system/workspace.ts';
import { AgentBuild, type AgentCheckout } from './agent-build.ts';
import type { FixerOutput, RunContext } from './context.ts';
import { type EditRules, editRulesOf } from './edit-rules.ts';
import { patchRulesOf } from './patch-rules.ts';
import { describeTask, type FailureText, fixerInstructions, iterationPrompt } from './prompts.ts';
import type { Candidate } from './step-gate.ts';
import type { StepInput } from './step-kind.ts';

const OUTPUT_SHOWN = 2000;

export class Fixer {
  private session: string | undefined;
  private readonly build: AgentBuild;
  private readonly refusedPaths = new Set<string>();

  private constructor(
    private readonly context: RunContext,
    private readonly input: StepInput,
    private readonly own: AgentCheckout,
    private readonly edits: EditRules,
  ) {
    this.build = new AgentBuild(own);
  }

  /** `keptTree` holds a patch of an earlier run, from which the agent goes on. */
  static async start(context: RunContext, input: StepInput, keptTree?: string): Promise<Fixer> {
    const { trees } = context.checkouts;
    const { step, at, testFiles, targets, savedPatch } = input;
    const own = await at.handToAgent();
    const patched = keptTree ?? (savedPatch && (await trees.apply(at.tree, savedPatch)));
    if (patched) await own.checkout.reset(patched);
    else if (savedPatch) context.progress.note('The saved patch no longer applies, so the agent starts afresh.');
    const rules = patchRulesOf(step, context.protect, testFiles, targets);
    return new Fixer(context, input, own, await editRulesOf(trees, at.commit, rules));
  }

  async work(
    failing: readonly FailureText[],
    tries: StepReport['tries'],
    bounds: { usd: number; deadline: number },
  ): Promise<AgentResult<FixerOutput>> {
    const { step, targets } = this.input;
    const resume = step.context === 'keep' ? this.session : undefined;
    const agent = await this.context.agent();
    const result = await agent.run({
      ...bounds,
      role: 'fixer',
      workspace: this.own.workspace,
      model: step.model,
      instructions: fixerInstructions(this.own.build.commands),
      prompt: iterationPrompt(resume ? undefined : describeTask(this.input, targets), failing, tries),
      skill: resume ? undefined : step.skill,
      output: this.context.fixerOutput,
      turns: step.limits.turns,
      toolCalls: step.limits.toolCalls,
      resume,
      reasonToDenyEdit: this.edits.reasonToDenyEdit,
      warningAboutEdit: this.edits.warningAboutEdit,
      beforeCommand: () => this.buildError(),
      reasonToContinue: async (output) => (output?.status === 'blocked' ? null : this.stillFailing()),
    });
    this.session = result.session ?? this.session;
    return result;
  }

  snapshot(): Promise<string> {
    return this.build.snapshot((path) => this.refusedPaths.has(path) || this.edits.isProtected(path));
  }

  /** Undoes what the gate refused or dropped, so that the next try sees the tests as the gate does. Scratch files stay. */
  async revert({ tree, untrimmed, leftOut, proof }: Candidate): Promise<void> {
    const { trees } = this.context.checkouts;
    const refused = proof.refusal?.paths ?? [];
    const dropped = leftOut
      .filter(({ kind }) => kind === 'test-edit' || kind === 'harness-edit')
      .map(({ path }) => path);
    if (refused.length + dropped.length === 0) return;
    for (const path of refused) this.refusedPaths.add(path);
    await this.own.checkout.reset(
      await trees.restore(await trees.restore(untrimmed, tree, dropped), this.input.at.tree, refused),
    );
  }

  private async buildError(): Promise<string | null> {
    const result = await this.build.refresh();
    return result.ok ? null : `The project no longer builds. ${result.message}`;
  }

  private async stillFailing(): Promise<string | null> {
    const { until, kind } = this.input.step;
    const buildError = await this.buildError();
    if (buildError) return buildError;
    if (until) {
      const { code, output } = await this.own.workspace.run({ argv: shell(until) });
      if (code !== 0) return `\`${until}\` still fails:\n${output.slice(-OUTPUT_SHOWN)}`;
    }
    return kind.quickCheck(this.context, this.input, this.own.workspace);
  }
}
