// What a step's iterations tried, and what the gate said to each.
import type { AgentResult } from '../agent/agent.ts';
import type { Progress } from '../report/progress.ts';
import type { StepReport } from '../report/report.ts';
import { clip, listSome, money, oneLine } from '../report/text.ts';
import type { FixerOutput } from './context.ts';

export type Try = StepReport['tries'][number];

export const TEXT_KEPT = 4000;

const NO_SUMMARY: Record<AgentResult<unknown>['end'], string> = {
  finished: 'The agent ended without a summary.',
  turns: 'The agent ran out of turns.',
  spend: 'The agent ran out of money.',
  time: 'The agent ran out of time.',
};

export function reportTry(result: AgentResult<FixerOutput>, progress: Progress): Try {
  const { output, end, spentUsd, inputTokens } = result;
  const denials = result.denials.map((denial) => oneLine(denial, 100));
  const denied = denials.length > 0 ? ` (Denied: ${listSome(denials, 3)})` : '';
  const summary = clip(output?.summary ?? NO_SUMMARY[end], TEXT_KEPT) + denied;
  progress.note(`The fixer (${money(spentUsd)}, ${inputTokens} input tokens): ${oneLine(summary, 300)}`);
  return { summary, refusal: null, spentUsd, inputTokens };
}

export function reportRefusal(refused: Try, reason: string, progress: Progress): void {
  refused.refusal = clip(reason, TEXT_KEPT);
  progress.note(`Refused: ${oneLine(reason, 300)}`);
}
