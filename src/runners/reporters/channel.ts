// How a reporter reads its selection and sends events back to report-file.ts. It runs in the project's process, so it
// saves the functions that it needs before a test can mock them.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import type { RunEvent, TestEvent, UnitSelection } from '../events.ts';
import { tidyMessage } from '../message.ts';

export interface ReporterChannel {
  selections: UnitSelection[];
  /** Writes at once, so that the event outlives a crash. */
  emit(event: RunEvent): void;
}

export function openChannel(): ReporterChannel {
  const folder = process.env.LEASH_JOB ?? '';
  const { writeSync } = fs;
  const { stringify } = JSON;
  const report = fs.openSync(join(folder, 'events.jsonl'), 'a');
  return {
    selections: JSON.parse(fs.readFileSync(join(folder, 'selections.json'), 'utf8')),
    emit(event) {
      const short = 'message' in event && event.message ? { ...event, message: tidyMessage(event.message) } : event;
      writeSync(report, `${stringify(short)}\n`);
    },
  };
}

/** The selected ones among a runner's files, in the order of the selection. */
export function inSelectedOrder<File>(
  selections: UnitSelection[],
  files: File[],
  pathOf: (file: File) => string,
): File[] {
  const ranks = new Map(selections.map(({ unit }, rank) => [unit, rank]));
  const rankOf = (file: File): number => ranks.get(pathOf(file)) ?? -1;
  return files.filter((file) => rankOf(file) >= 0).sort((one, other) => rankOf(one) - rankOf(other));
}

/** A test that did neither, such as one that is expected to fail, counts as skipped. */
export function statusOf({ failed, passed }: { failed: boolean; passed: boolean }): TestEvent['status'] {
  if (failed) return 'failed';
  return passed ? 'passed' : 'skipped';
}

// Newer versions of node:assert keep the name of a setting in `diff`, where Vitest keeps the difference itself.
const DIFF_SETTINGS = ['simple', 'full'];

/** The message, any diff and the stack of whatever was thrown. */
export function describeError(error: unknown): string {
  const { message, stack, diff } = Object(error) as Record<string, unknown>;
  if (typeof message !== 'string') return typeof error === 'string' ? error : inspect(error);
  const trace = typeof stack === 'string' ? stack : '';
  const text = [trace.includes(message) ? trace : `${message}\n${trace}`, ...causesOf(error)].join('\n');
  return typeof diff === 'string' && !DIFF_SETTINGS.includes(diff) ? `${text}\n${diff}` : text;
}

/** An error such as "fetch failed" says what went wrong only in its cause. */
function causesOf(error: unknown, depth = 3): string[] {
  const { cause, errors } = Object(error) as Record<string, unknown>;
  const inner = cause ?? (Array.isArray(errors) ? errors[0] : undefined);
  if (inner === undefined || depth === 0) return [];
  const [line] = String(Object(inner).message ?? '').split('\n');
  return [...(line ? [`Its cause: ${line}`] : []), ...causesOf(inner, depth - 1)];
}
