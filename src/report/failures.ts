// Failures in words and in Markdown, alike wherever they are shown.
import { describeCondition, isPlain } from './condition.ts';
import { blocks, code, codeBlock, folded, prose, table } from './markdown.ts';
import type { Failure, Report } from './report.ts';
import { plural, shortSha } from './text.ts';

/** A command that puts tests in order carries a script. */
const MAX_COMMAND_CHARS = 4000;
const MESSAGES_SHOWN = 10;

/** How the evidence says that a dependency's new release broke a test. */
export const OUTSIDE = 'changed outside the repository';

/** No commit is to blame for such a failure, so comparing it with a base would mislead. */
export function isFromOutside(failure: Failure): boolean {
  return failure.class === 'environment' || failure.evidence.includes(OUTSIDE);
}

export function placeOf({ file, line }: Pick<Failure, 'file' | 'line'>): string {
  if (file === null) return '';
  return line === null ? file : `${file}:${line}`;
}

export function rerunsOf({ reruns, confirmations }: Failure): string {
  return `${reruns.join(', ') || 'none'}${confirmations > 0 ? `, and ${confirmations} more` : ''}`;
}

/** Such as "failed 3 of 20 runs in reversed order". Null if nothing was measured. */
export function describeRate({ rate, condition = {} }: Pick<Failure, 'rate' | 'condition'>): string | null {
  const count = rate && `${rate.failed} of ${plural(rate.runs, 'run')}`;
  const how = !isPlain(condition) && describeCondition(condition);
  return count || how ? ['failed', count, how].filter(Boolean).join(' ') : null;
}

/** The evidence, after whatever was measured beyond the reruns that it tells of. */
export function evidenceOf(failure: Failure): string {
  const { reruns, confirmations, rate, condition } = failure;
  const onlyCountsReruns = !condition && reruns.length > 0 && rate?.runs === 1 + reruns.length + confirmations;
  const measured = !onlyCountsReruns && describeRate(failure);
  return measured ? `It ${measured}. ${failure.evidence}` : failure.evidence;
}

/** What is known beyond its class. */
export function remarksOn(failure: Failure): string[] {
  const introduced = isFromOutside(failure) ? null : failure.introduced;
  const remarks = [
    introduced === true && 'introduced here',
    introduced === false && 'also on the base',
    failure.quarantined && 'was in quarantine',
  ];
  return remarks.filter((remark) => typeof remark === 'string');
}

export function failureTable(failures: readonly Failure[]): string {
  const rows = failures.map((failure) => [
    [`${failure.kind ? 'The check ' : ''}${code(failure.name)}`, failure.file && code(placeOf(failure))]
      .filter(Boolean)
      .join('<br>'),
    [`**${failure.class}**`, ...remarksOn(failure)].join(', '),
    rerunsOf(failure),
    [prose(evidenceOf(failure), 700), failure.culprit && `First failed in ${shortSha(failure.culprit)}.`]
      .filter(Boolean)
      .join(' '),
  ]);
  return table([failures.some(({ kind }) => kind) ? 'Failure' : 'Test', 'Class', 'Reruns alone', 'Evidence'], rows);
}

export function failureMessages(failures: readonly Failure[]): string {
  const shown = failures.filter(({ message }) => message).slice(0, MESSAGES_SHOWN);
  const described = shown.map(({ kind, name, message, reproduce }) =>
    blocks(
      `${kind ? 'Check' : 'Test'}: ${code(name)}`,
      codeBlock(message),
      reproduce && `To reproduce: ${code(reproduce, MAX_COMMAND_CHARS)}`,
    ),
  );
  return folded('Failure messages', blocks(...described));
}

/** Such as "lint failed, types passed". */
export function tallyOfChecks(checks: Report['checks']): string {
  return checks.map(({ name, status }) => `${name} ${status}`).join(', ');
}
