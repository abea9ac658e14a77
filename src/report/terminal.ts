// A report as text for a terminal or a log.

import { styleText } from 'node:util';
import { evidenceOf, placeOf, remarksOn, rerunsOf, tallyOfChecks } from './failures.ts';
import { describeLeftOut } from './left-out.ts';
import { describeCost, nextStepOf } from './overview.ts';
import { type Failure, isRed, isUnstable, type Outcome, type Report, type StepReport } from './report.ts';
import { isWorthShowing } from './summary.ts';
import { listSome, money, oneLine, plural, printable, shortSha, tally } from './text.ts';

export type Style = 'red' | 'green' | 'yellow' | 'bold' | 'dim';
/** Makes text safe to print, and colours it if that is wanted. */
export type Paint = (text: string, style?: Style) => string;

const FAILURES_SHOWN = 30;
const STACK_FRAME = /^[ \t]*(at|❯) .*$/gm;
const COLOURS: Record<Outcome | Failure['class'], Style> = {
  clean: 'green',
  proposed: 'green',
  skipped: 'yellow',
  failing: 'red',
  stopped: 'red',
  error: 'red',
  real: 'red',
  unknown: 'red',
  environment: 'red',
  flaky: 'yellow',
  'order-dependent': 'yellow',
};

export function painter(colour: boolean): Paint {
  return (text, style) =>
    colour && style ? styleText(style, printable(text), { validateStream: false }) : printable(text);
}

export function renderReport(report: Report, paint: Paint): string {
  const { outcome, reason, tests, failures, remaining, branch } = report;
  const overview = [describeCost(report), nextStepOf(report, String)].flatMap((sentence) =>
    sentence ? paint(sentence) : [],
  );
  const facts = Object.entries({
    tests: tests.passed + tests.failed + tests.skipped > 0 && tally(tests),
    checks: tallyOfChecks(report.checks),
    remaining: outcome === 'proposed' && remaining.length > 0 && listSome(remaining.map((name) => oneLine(name))),
    branch,
  }).flatMap(([label, value]) => (value ? `${paint(label.padEnd(14), 'dim')}${paint(value)}` : []));
  const sections = [
    [`${paint(outcome, COLOURS[outcome])}  ${paint(reason, 'bold')}`, ...overview],
    ...failures.slice(0, FAILURES_SHOWN).map((failure) => renderFailure(failure, paint)),
    failures.length > FAILURES_SHOWN ? [`…and ${failures.length - FAILURES_SHOWN} more. --json lists them all.`] : [],
    ...report.steps.filter(isWorthShowing).map((step) => renderStep(step, paint)),
    facts,
    report.notes.map((note) => `${paint('note', 'yellow')}  ${paint(note)}`),
  ];
  return joinSections(sections);
}

/** Each section's lines, with an empty line between the sections that have any. */
export function joinSections(sections: readonly string[][]): string {
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}

function renderFailure(failure: Failure, paint: Paint): string[] {
  const { name, reruns, culprit, reproduce, message } = failure;
  const remarks = [failure.kind, placeOf(failure), ...remarksOn(failure)].filter(Boolean).join(', ');
  // An excused flake asks nothing of the reader, unless they went looking for it.
  const needsAction = failure.class !== 'flaky' || isRed(failure) || failure.scope !== undefined;
  const details = [
    needsAction && gistOf(failure.findings?.[0]?.message || message),
    `${reruns.length > 0 ? `Alone: ${rerunsOf(failure)}. ` : ''}${oneLine(evidenceOf(failure), 700)}`,
    culprit && `First failed in ${shortSha(culprit)}.`,
    isUnstable(failure) && needsAction && reproduce && `To reproduce: ${reproduce}`,
  ];
  return [
    `${paint(failure.class, COLOURS[failure.class])}  ${paint(oneLine(name), 'bold')}  ${paint(oneLine(remarks), 'dim')}`,
    ...details.flatMap((detail) => (detail ? `  ${paint(detail)}` : [])),
  ];
}

/** The error without its stack. pytest quotes source around it, and marks the error's own lines with an E. */
function gistOf(message: string): string {
  return oneLine(message.match(/(?<=^E {3}).*/gm)?.join(' ') ?? message.replace(STACK_FRAME, ''), 160);
}

function renderStep({ id, outcome, stop, iterations, reason, tries, testChange }: StepReport, paint: Paint): string[] {
  const head = `${paint(`step ${id}`, 'bold')}  ${paint(outcome, COLOURS[outcome])}${stop ? ` (${stop})` : ''}`;
  if (iterations === 0) return [head, `  ${paint(reason)}`, ...renderDiff(testChange?.diff, paint)];
  const lines = tries.flatMap(({ summary, refusal, leftOut = [], spentUsd }, index) => [
    `  ${index + 1}. ${paint(oneLine(summary, 300))} ${paint(money(spentUsd), 'dim')}`,
    ...describeLeftOut(leftOut).map((text) => `     ${paint('left out', 'yellow')} ${paint(oneLine(text, 300))}`),
    ...(refusal === null ? [] : [`     ${paint('refused', 'red')} ${paint(oneLine(refusal, 300))}`]),
  ]);
  return [`${head} after ${plural(iterations, 'iteration')}`, ...lines, ...renderDiff(testChange?.diff, paint)];
}

function renderDiff(diff: string | undefined, paint: Paint): string[] {
  const styles: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'dim' };
  const lines = diff?.trimEnd().split('\n') ?? [];
  return lines.map((line) => `     ${paint(line, styles[line.charAt(0)])}`);
}
