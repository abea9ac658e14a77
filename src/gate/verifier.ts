// The gate's last stage: a review by a separate agent. It can refuse a patch, but never overrule an earlier refusal.
import * as z from 'zod';
import type { Agent, AgentJob, AgentResult } from '../agent/agent.ts';
import { blocks } from '../report/markdown.ts';
import { clip } from '../report/text.ts';
import { LeashError } from '../system/errors.ts';
import { redactor } from '../system/redact.ts';
import { commitForReview, type GateContext, withCheckout } from './clean-checkout.ts';
import type { PatchResult, PatchUnderTest } from './patch-result.ts';
import { quoteAsData } from './quote.ts';
import { summariseTrial, type Trial, Trials } from './trials.ts';
import { type Bounds, trialBounds } from './verifier-limits.ts';
import { verifierInstructions, verifierPrompt } from './verifier-prompt.ts';

export interface VerifierOptions extends Bounds {
  task: string;
  model: string;
  /** Extra instructions from the repository's verifier.md. */
  instructions?: string;
}

export interface VerifierAnswer {
  advance: boolean;
  /** With the counter-example, if there is one. */
  reason: string;
  end: AgentResult<unknown>['end'];
  /** 0 if it only read. */
  commandsRun: number;
}

const TURNS = 15;
const TOOL_CALLS = 60;
/** Of the trials that a verifier ran before it was cut off. */
const RECAP_CHARS = 4000;
// With these, a whole counter-example fits in the refusal that the fixer is shown.
const REASON_CHARS = 500;
const EXAMPLE_CHARS = 2600;

const outputSchema = z.object({
  advance: z.boolean(),
  reason: z.string(),
  counterExample: z
    .object({ trial: z.int().describe('Its number.'), expected: z.string().describe('What should have come out.') })
    .nullish()
    .describe('Only with a refusal: a trial that shows the patch to be wrong.'),
});

type VerifierOutput = z.infer<typeof outputSchema>;

const NO_ANSWER: Record<VerifierAnswer['end'], string> = {
  finished: 'The verifier ended without a verdict.',
  turns: 'The verifier ran out of turns before it reached a verdict.',
  spend: 'The money ran out before the verifier reached a verdict.',
  time: 'The time ran out before the verifier reached a verdict.',
};

export async function verify(
  context: GateContext,
  agent: Agent,
  patch: PatchUnderTest,
  result: PatchResult,
  { task, model, instructions, usd, deadline }: VerifierOptions,
): Promise<VerifierAnswer> {
  if (result.refusal) throw new Error('A patch that the gate has refused must not reach the verifier.');
  const prompt = await verifierPrompt(context, patch, result, task);
  context.progress.note('Asking the verifier');

  // No code ever runs in this checkout, so what the verifier reads there is the patch itself.
  return withCheckout(context, patch.base, patch.tree, async ({ workspace }) => {
    const job: AgentJob<VerifierOutput> = {
      role: 'verifier',
      workspace,
      model,
      instructions: verifierInstructions('reading', instructions),
      prompt,
      output: outputSchema,
      turns: TURNS,
      toolCalls: TOOL_CALLS,
      deadline,
      usd,
    };
    if (!workspace.isSandboxed) return toAnswer(await agent.run(job), []);

    const verdictUsd = agent.verifierReserveUsd(model, Buffer.byteLength(prompt) + RECAP_CHARS);
    const bounds = trialBounds(job, verdictUsd, Date.now());
    const commits = {
      base: patch.base,
      patch: await commitForReview(context.checkouts.trees, patch.base, patch.tree),
    };
    const trials = new Trials({
      open: (side) => context.prepared.openThrowaway(commits[side]),
      dir: workspace.dir,
      deadline: bounds.deadline,
      redact: redactor(context.secrets),
    });
    try {
      const first = await agent.run({
        ...job,
        ...bounds,
        instructions: verifierInstructions('running', instructions),
        runCommand: (command) => trials.run(command),
      });
      const seen = [...trials.done];
      if (first.end === 'finished' && first.output) return toAnswer(first, seen);

      // The fix is paid for, so a limit on trials must not cost it its verdict.
      context.progress.note('The verifier may run no more code. Asking for its verdict');
      const second = await agent.run({ ...job, usd: usd - first.spentUsd, prompt: blocks(prompt, recap(seen)) });
      return toAnswer(second, seen);
    } finally {
      await trials.close();
    }
  });
}

function recap(trials: readonly Trial[]): string {
  const summaries = trials.map((trial) => summariseTrial(trial, RECAP_CHARS / trials.length));
  return blocks(
    trials.length > 0 && `You have already run these trials:\n${quoteAsData('trials', blocks(...summaries))}`,
    'Little money or time is left. Give your verdict now.',
  );
}

function toAnswer({ end, output }: AgentResult<VerifierOutput>, trials: readonly Trial[]): VerifierAnswer {
  const commandsRun = trials.length;
  if (end === 'spend' || end === 'time') return { advance: false, reason: NO_ANSWER[end], end, commandsRun };
  if (end !== 'finished' || !output) throw new LeashError(`${NO_ANSWER[end]} Nothing is proposed without one.`);

  const { advance, reason, counterExample } = output;
  // The verifier only points at a trial. What ran and what came out are Leash's own record.
  const trial = trials.find(({ number }) => number === counterExample?.trial);
  if (!trial || !counterExample) return { advance, reason, end, commandsRun };
  const expected = `Expected: ${clip(counterExample.expected, REASON_CHARS)}`;
  const example = `${summariseTrial(trial, EXAMPLE_CHARS)}\n${expected}`;
  return { advance: false, reason: blocks(clip(reason, REASON_CHARS), example), end, commandsRun };
}
