// A report in Markdown: for the job summary, a check run or the answer to a command.

import { failureMessages, failureTable, isFromOutside, tallyOfChecks } from './failures.ts';
import { leftOutInMarkdown } from './left-out.ts';
import { blocks, bullets, code, codeBlock, prose, section } from './markdown.ts';
import { describeCost, nextStepOf } from './overview.ts';
import { isRed, type Outcome, type Report, type StepReport } from './report.ts';
import { money, plural, tally } from './text.ts';

const SIGNS: Record<Outcome, string> = {
  clean: '✅',
  proposed: '✅',
  skipped: '⏭️',
  failing: '❌',
  stopped: '🛑',
  error: '⚠️',
};

export function summarise(report: Report, subject?: string): string {
  const { outcome, reason, tests, failures } = report;
  const [headline = '', ...details] = reason.split('\n');
  const facts = [
    tests.passed + tests.failed + tests.skipped > 0 && `Tests: ${tally(tests)}`,
    report.checks.length > 0 && `Checks: ${prose(tallyOfChecks(report.checks))}`,
  ];
  const withOrigin = (introduced: boolean | null): Report['failures'] =>
    failures.filter((failure) => isRed(failure) && !isFromOutside(failure) && failure.introduced === introduced);
  return blocks(
    `## ${SIGNS[outcome]} Leash${subject ? ` ${code(subject)}` : ''}: ${outcome}`,
    prose(headline),
    details.length > 0 && codeBlock(details.join('\n'), 4000),
    [describeCost(report), nextStepOf(report, code)].filter(Boolean).join(' '),
    bullets(facts.filter((fact) => typeof fact === 'string')),
    ...report.steps.map(
      ({ testChange }) => testChange && section('The change that waits for you', codeBlock(testChange.diff, 8000)),
    ),
    section('Introduced here', failureTable(withOrigin(true))),
    section('Failing', failureTable(withOrigin(null))),
    section('Already failing on the base', failureTable(withOrigin(false))),
    section('Caused outside the repository', failureTable(failures.filter(isFromOutside))),
    section('Flaky', failureTable(failures.filter((failure) => !isRed(failure)))),
    failureMessages(failures),
    section('Steps', bullets(report.steps.filter(isWorthShowing).map(describeStep))),
    section('Notes', bullets(report.notes.map(describeNote))),
  );
}

export function isWorthShowing(step: StepReport, _index: number, steps: readonly StepReport[]): boolean {
  return steps.length > 1 || step.iterations > 0;
}

function describeStep({ id, outcome, stop, iterations, reason, tries }: StepReport): string {
  const head = `${code(id)}: ${outcome}${stop ? ` (${stop})` : ''}`;
  if (iterations === 0) return `${head}. ${prose(reason)}`;
  const lines = tries.map(({ summary, refusal, leftOut = [], spentUsd }, index) => {
    const answer = refusal === null ? '' : ` **Refused:** ${prose(refusal, 400)}`;
    return `  ${index + 1}. ${[prose(summary, 400), ...leftOutInMarkdown(leftOut)].join(' ')}${answer} (${money(spentUsd)})`;
  });
  return [`${head} after ${plural(iterations, 'iteration')}`, ...lines].join('\n');
}

/** Leash ends a note with a link when there is something to do there; only a compare link is left live. */
function describeNote(note: string): string {
  const link = /^(Open it yourself: )(https?:\/\/[\w.:-]+\/[\w.%/-]+\/compare\/[\w.%/-]+\?expand=1)$/.exec(note);
  return link ? `${link[1]}${link[2]}` : prose(note);
}
