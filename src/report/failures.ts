// Failures in words and in Markdown, alike wherever they are shown.
import { blocks, code, codeBlock, folded, prose, table } from './markdown.ts';
import type { Failure } from './report.ts';
import { shortSha } from './text.ts';

const MESSAGES_SHOWN = 10;

export function placeOf({ file, line }: Pick<Failure, 'file' | 'line'>): string {
  if (file === null) return '';
  return line === null ? file : `${file}:${line}`;
}

export function rerunsOf({ reruns, confirmations }: Failure): string {
  return `${reruns.join(', ') || 'none'}${confirmations > 0 ? `, and ${confirmations} more` : ''}`;
}

/** What is known beyond its class. */
export function remarksOn({ introduced, quarantined }: Failure): string[] {
  const remarks = [
    introduced === true && 'introduced here',
    introduced === false && 'also on the base',
    quarantined && 'was in quarantine',
  ];
  return remarks.filter((remark) => typeof remark === 'string');
}

export function failureTable(failures: readonly Failure[]): string {
  const rows = failures.map((failure) => [
    [code(failure.name), failure.file && code(placeOf(failure))].filter(Boolean).join('<br>'),
    [`**${failure.class}**`, ...remarksOn(failure)].join(', '),
    rerunsOf(failure),
    [prose(failure.evidence, 600), failure.culprit && `First failed in ${shortSha(failure.culprit)}.`]
      .filter(Boolean)
      .join(' '),
  ]);
  return table(['Test', 'Class', 'Reruns alone', 'Evidence'], rows);
}

export function failureMessages(failures: readonly Failure[]): string {
  const shown = failures.filter(({ message }) => message).slice(0, MESSAGES_SHOWN);
  const described = shown.map(({ name, message, reproduce }) =>
    blocks(`Test: ${code(name)}`, codeBlock(message), reproduce && `To reproduce: ${code(reproduce, 1000)}`),
  );
  return folded('Failure messages', blocks(...described));
}
