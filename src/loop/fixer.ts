// The agent, as one step uses it: the same checkout throughout, and one process for each iteration.
import type { AgentResult } from '../agent/agent.ts';
import { type PatchRules, pathChecker } from '../gate/patch.ts';
import type { StepReport } from '../report/report.ts';
import { clip } from '../report/text.ts';
import type { Checkout } from '../system/checkouts.ts';
import { shell, type Workspace } from '../system/workspace.ts';
import { failedIn } from '../triage/cases.ts';
import type { Assignment } from './judge.ts';
import { describeTask, INSTRUCTIONS, iterationPrompt, type Red } from './prompts.ts';
import type { FixerOutput, Workshop } from './workshop.ts';

// The check that sends the agent back is only a courtesy, so it is kept quick.
const TARGETS_CHECKED = 3;
const OUTPUT_SHOWN = 2000;

export class Fixer {
  private session: string | undefined;

  private constructor(
    private readonly shop: Workshop,
    private readonly assignment: Assignment,
    private readonly checkout: Checkout,
    private readonly workspace: Workspace,
    private readonly objectTo: (path: string) => string | null,
  ) {}

  static async start(shop: Workshop, assignment: Assignment, rules: PatchRules): Promise<Fixer> {
    const { trees } = shop.checkouts;
    const { site, seed } = assignment;
    const workspace = await site.forAgent();
    const checkout = await site.checkout();
    const seeded = seed && (await trees.apply(site.tree, seed));
    if (seeded) await checkout.reset(seeded);
    else if (seed) shop.progress.note('The saved patch no longer applies, so the agent starts afresh.');
    return new Fixer(shop, assignment, checkout, workspace, await pathChecker(trees, site.commit, rules));
  }

  async work(
    red: readonly Red[],
    tries: StepReport['tries'],
    bounds: { usd: number; deadline: number },
  ): Promise<AgentResult<FixerOutput>> {
    const { step, brief, targets } = this.assignment;
    const resume = step.context === 'keep' ? this.session : undefined;
    const agent = await this.shop.agent();
    const result = await agent.run({
      ...bounds,
      role: 'fixer',
      workspace: this.workspace,
      model: step.model,
      instructions: INSTRUCTIONS,
      prompt: iterationPrompt(resume ? undefined : describeTask(brief, targets), red, tries),
      skill: resume ? undefined : step.skill,
      output: this.shop.fixerOutput,
      turns: step.limits.turns,
      toolCalls: step.limits.toolCalls,
      resume,
      reasonToDenyEdit: this.objectTo,
      reasonToContinue: async (output) => (output?.status === 'blocked' ? null : this.stillRed()),
    });
    this.session = result.session ?? this.session;
    return result;
  }

  snapshot(): Promise<string> {
    return this.checkout.snapshot();
  }

  /** Undoes the agent's changes to these paths, which would get every later try refused too. */
  async putBack(tree: string, paths: readonly string[]): Promise<void> {
    if (paths.length === 0) return;
    await this.checkout.reset(await this.shop.checkouts.trees.restore(tree, this.assignment.site.tree, paths));
  }

  private async stillRed(): Promise<string | null> {
    const { step, before, targets } = this.assignment;
    if (step.until) {
      const { code, output } = await this.workspace.run({ argv: shell(step.until) });
      if (code !== 0) return `\`${step.until}\` still fails:\n${output.slice(-OUTPUT_SHOWN)}`;
    }
    if (!before) return null;
    const checked = targets.slice(0, TARGETS_CHECKED).map(({ id }) => id);
    for (const test of failedIn(before.run).filter(({ id }) => checked.includes(id))) {
      const { result, message } = await this.shop.runner.testsIn(this.workspace).runWithFile(test);
      if (result !== 'pass') return `${test.name} still fails:\n${clip(message, OUTPUT_SHOWN)}`;
    }
    return null;
  }
}
