import * as z from 'zod';
import { code } from './markdown.ts';
import { listSome } from './text.ts';

/** A change that the fixer made and the gate took out of its patch. */
export const leftOutSchema = z.object({
  path: z.string(),
  kind: z.enum(['test-edit', 'harness-edit', 'check-edit', 'generated', 'scratch']),
});

export type LeftOut = z.infer<typeof leftOutSchema>;

const WHY: Record<LeftOut['kind'], string> = {
  'test-edit': 'changes to existing tests, which this step may not make',
  'harness-edit': 'changes to how the tests are run, which this step may not make',
  'check-edit': 'changes that would silence a check',
  generated: 'files that the set-up or the suite rewrites by itself',
  scratch: 'files that the change does not use',
};

/** One entry for each kind, such as "files that the change does not use: debug.js, out.log". */
export function describeLeftOut(leftOut: readonly LeftOut[], list: (paths: string[]) => string = listSome): string[] {
  return Object.entries(WHY).flatMap(([kind, why]) => {
    const paths = leftOut.filter((each) => each.kind === kind).map(({ path }) => path);
    return paths.length > 0 ? `${why}: ${list(paths)}` : [];
  });
}

export function leftOutInMarkdown(leftOut: readonly LeftOut[]): string[] {
  const list = (paths: string[]): string =>
    listSome(
      paths.map((path) => code(path)),
      10,
    );
  return describeLeftOut(leftOut, list).map((text) => `**Left out** were ${text}.`);
}
