// Reads a repaired test, and the code under it.
import { posix } from 'node:path';
import type { Item } from '../../gate/additions/outline.ts';
import type { Edit } from '../../gate/edits.ts';
import { declarationsOf } from '../../gate/open-tests.ts';
import type { References } from '../../gate/references.ts';
import type { TestCase } from '../../runners/tests.ts';
import type { RepairedTest, Version } from './experiment.ts';
import { type Source, sourceOf } from './source.ts';

export interface RepairFiles {
  /** Of the unpatched code. */
  references: References;
  isProduct(path: string): boolean;
  /** The patch's edits of code, and those of them that are on the tests' side. */
  edits: readonly Edit[];
  testEdits: readonly Edit[];
}

const MOST_PRODUCT_FILES = 30;

/** The file that declares the test comes first among its sources. */
export function readTest(
  { references: { texts }, testEdits }: RepairFiles,
  { name, file }: TestCase,
): Pick<RepairedTest, 'declarations' | 'sources'> {
  // A Go test may be known only by its package's folder.
  const isOwn = (path: string): boolean => path === file || (path.endsWith('_test.go') && posix.dirname(path) === file);
  const read = (path: string, version: Version): Source | null => {
    const edit = testEdits.find((each) => each.path === path);
    return sourceOf(path, (version === 'old' ? edit?.before : edit?.after) ?? texts.get(path) ?? '');
  };
  const mayDeclare = (path: string): boolean =>
    path === file || (texts.get(path) ?? '').includes(`${name.split('/')[0]}(`);
  const own = [...texts.keys()].filter(isOwn).find(mayDeclare);
  const paths = [...new Set([own ?? [], testEdits.map(({ path }) => path)].flat())];
  const [old = [], now = []] = (['old', 'now'] as const).map((at) => paths.flatMap((path) => read(path, at) ?? []));
  const declared = ([first]: Source[]): Item[] =>
    first && first.path === own ? declarationsOf(name, first.items) : [];
  return { sources: { old, now }, declarations: { old: declared(old), now: declared(now) } };
}

/** The product's files that the test's file leads to, nearest first, as the patch has them. */
export function productUnder({ references, edits, isProduct }: RepairFiles, test?: Source): Source[] {
  if (!test) return [];
  const reached = new Set([test.path]);
  // A set's iterator also visits what is added on the way.
  for (const user of reached) for (const path of references.linksOf(user).files) reached.add(path);
  const textOf = (path: string): string =>
    edits.find((edit) => edit.path === path)?.after ?? references.texts.get(path) ?? '';
  return (
    [...reached]
      // A changed file would lose its permission to run.
      .filter((path) => path !== test.path && isProduct(path) && !textOf(path).startsWith('#!'))
      .slice(0, MOST_PRODUCT_FILES)
      .flatMap((path) => sourceOf(path, textOf(path)) ?? [])
  );
}
