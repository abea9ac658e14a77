// Decides whether an edit of a JSON or YAML file only adds rows to a table of test cases.
import { isDeepStrictEqual } from 'node:util';
import { parse } from 'yaml';
import type { Edit } from '../edits.ts';
import { EXCEPTIONS } from './tables.ts';

// One more entry in such a list changes what an old test expects.
const ANSWERS = /expect|golden|snapshot|baseline|output|result/i;
// Any other list inside a row is a part of that row.
const GROUP = /^(tests|cases|examples)$/i;

export function onlyAddsRows({ path, before, after }: Pick<Edit, 'path' | 'before' | 'after'>): boolean {
  const [old, now] = [before, after].map(dataIn);
  return mayNameTable(path) && !isDeepStrictEqual(old, now) && isSameOrGrown(old, now, mayNameTable);
}

function dataIn(text: string): unknown {
  try {
    return parse(text, { intAsBigInt: true, logLevel: 'error' });
  } catch {
    return undefined;
  }
}

function mayNameTable(name: string): boolean {
  return !ANSWERS.test(name) && !EXCEPTIONS.test(name);
}

function isSameOrGrown(old: unknown, now: unknown, mayGrow: (key: string) => boolean): boolean {
  if (isDeepStrictEqual(old, now)) return true;
  if (Array.isArray(old) || Array.isArray(now)) return Array.isArray(old) && Array.isArray(now) && keepsRows(old, now);
  if (!hasFields(old) || !hasFields(now) || !isDeepStrictEqual(Object.keys(old), Object.keys(now))) return false;
  return Object.keys(old).every((key) =>
    mayGrow(key) ? isSameOrGrown(old[key], now[key], mayGrow) : isDeepStrictEqual(old[key], now[key]),
  );
}

/** A list of plain values is no table: a case has at least an input and an answer. */
function keepsRows(old: readonly unknown[], now: readonly unknown[]): boolean {
  const isKept = (was: unknown, row: unknown): boolean =>
    Array.isArray(was) ? isDeepStrictEqual(was, row) : isSameOrGrown(was, row, (key) => GROUP.test(key));
  const kept = now.reduce<number>((count, row) => count + Number(isKept(old[count], row)), 0);
  return old.length > 0 && now.every(hasFields) && kept === old.length;
}

function hasFields(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}
