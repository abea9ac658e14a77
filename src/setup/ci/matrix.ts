// The cells of a job's matrix, by GitHub's rules for `include` and `exclude`.
import { isDeepStrictEqual } from 'node:util';
import { LeashError } from '../../system/errors.ts';
import { Unknown } from './expressions.ts';

export type Cell = Record<string, unknown>;

/** GitHub runs at most 256, but that is after `exclude`. */
const MAX_CELLS = 1024;

/** `matrix` has its expressions resolved. Without one, a job has a single empty cell. */
export function cellsOf(matrix: unknown): Cell[] {
  if (matrix instanceof Unknown) return [{ '*': true }];
  if (!isCell(matrix)) return [{}];
  const { include, exclude, ...axes } = matrix;
  const excluded = cellsIn(exclude);
  const original = product(axes).filter((cell) => !excluded.some((part) => contains(cell, part)));
  const added: Cell[] = [];
  for (const entry of cellsIn(include)) {
    const onAxes = Object.fromEntries(Object.entries(entry).filter(([key]) => key in axes));
    const extended = original.filter((cell) => contains(cell, onAxes));
    for (const cell of extended) Object.assign(cell, entry);
    if (extended.length === 0) added.push(entry);
  }
  const cells = [...original, ...added];
  return cells.length > 0 ? cells : [{ '*': true }];
}

function product(axes: Cell): Cell[] {
  const lists = Object.entries(axes).map(([key, values]) => ({ key, values: [values].flat() }));
  if (lists.length === 0) return [];
  if (lists.reduce((size, { values }) => size * values.length, 1) > MAX_CELLS) {
    throw new LeashError(`its matrix has more than ${MAX_CELLS} cells`);
  }
  return lists.reduce<Cell[]>(
    (cells, { key, values }) => cells.flatMap((cell) => values.map((value) => ({ ...cell, [key]: value }))),
    [{}],
  );
}

function contains(whole: unknown, part: unknown): boolean {
  if (!isCell(whole) || !isCell(part))
    return isDeepStrictEqual(whole, part) || String(whole) === part || whole === String(part);
  return Object.entries(part).every(([key, value]) => contains(whole[key], value));
}

function cellsIn(list: unknown): Cell[] {
  return Array.isArray(list) ? list.filter(isCell) : [];
}

function isCell(value: unknown): value is Cell {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Unknown);
}

/** `node 24, os ubuntu-latest`. Empty without a matrix. */
export function describeCell(cell: Cell): string {
  return Object.entries(cell)
    .filter(([key, value]) => key !== '*' && value !== '' && !(value instanceof Unknown))
    .map(([key, value]) => `${key} ${isCell(value) ? `(${describeCell(value)})` : value}`)
    .join(', ');
}
