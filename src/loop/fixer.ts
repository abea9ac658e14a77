// The agent, as one step uses it: the same checkout throughout, and one process for each iteration.
import type { AgentResult } from '../agent/agent.ts';
import { pathChecker } from '../gate/patch.ts';
import type { StepReport } from '../report/report.ts';
import type { Checkout } from '../system/checkouts.ts';
import { shell, type Workspace } from '../system/workspace.ts';
import type { FixerOutput, RunContext } from './context.ts';
import { patchRulesOf } from './patch-rules.ts';
import { describeTask, type FailureText, INSTRUCTIONS, iterationPrompt } from './prompts.ts';
import type { StepInput } from './step-kind.ts';

const OUTPUT_SHOWN = 2000;

export class Fixer {
  private session: string | undefined;

  private constructor(
    private readonly context: RunContext,
    private readonly input: StepInput,
    private readonly checkout: Checkout,
    private readonly workspace: Workspace,
    private readonly reasonToDenyEdit: (path: string) => string | null,
  ) {}

  static async start(context: RunContext, input: StepInput): Promise<Fixer> {
    const { trees } = context.checkouts;
    const { step, at, testFiles, savedPatch } = input;
    const workspace = await at.handToAgent();
    const checkout = await at.checkout();
    const patched = savedPatch && (await trees.apply(at.tree, savedPatch));
    if (patched) await checkout.reset(patched);
    else if (savedPatch) context.progress.note('The saved patch no longer applies, so the agent starts afresh.');
    const rules = patchRulesOf(step, context.protect, testFiles);
    return new Fixer(context, input, checkout, workspace, await pathChecker(trees, at.commit, rules));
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
      workspace: this.workspace,
      model: step.model,
      instructions: INSTRUCTIONS,
      prompt: iterationPrompt(resume ? undefined : describeTask(this.input, targets), failing, tries),
      skill: resume ? undefined : step.skill,
      output: this.context.fixerOutput,
      turns: step.limits.turns,
      toolCalls: step.limits.toolCalls,
      resume,
      reasonToDenyEdit: this.reasonToDenyEdit,
      reasonToContinue: async (output) => (output?.status === 'blocked' ? null : this.stillFailing()),
    });
    this.session = result.session ?? this.session;
    return result;
  }

  snapshot(): Promise<string> {
    return this.checkout.snapshot();
  }

  /** Undoes the agent's changes to these paths, which would get every later try refused too. */
  async revert(tree: string, paths: readonly string[]): Promise<void> {
    if (paths.length === 0) return;
    await this.checkout.reset(await this.context.checkouts.trees.restore(tree, this.input.at.tree, paths));
  }

  private async stillFailing(): Promise<string | null> {
    const { until, kind } = this.input.step;
    if (until) {
      const { code, output } = await this.workspace.run({ argv: shell(until) });
      if (code !== 0) return `\`${until}\` still fails:\n${output.slice(-OUTPUT_SHOWN)}`;
    }
    return kind.quickCheck(this.context, this.input, this.workspace);
  }
}
