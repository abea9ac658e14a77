// Submodules and Git LFS files have their content outside the repository, where no patch reaches.
import { posix } from 'node:path';
import type { FileChange, Trees } from '../system/trees.ts';
import { linesOf, readEdits } from './edits.ts';

export interface Violation {
  path: string;
  /** Completes a sentence that starts with the path. */
  text: string;
}

const SUBMODULE = 'is a submodule, which no patch may edit, move or remove. Fix the code that uses it';
const LFS_FILE = 'is stored in Git LFS, and no patch may add, change or remove such a file';
const SETTINGS = 'says where submodules or Git LFS files come from, which must stay as it is';

export async function findOutsideContent(
  trees: Trees,
  base: string,
  tree: string,
  changes: readonly FileChange[],
): Promise<Violation[]> {
  const paths = changes.map(({ path }) => path);
  const [submodules, inLfs] = await Promise.all([trees.submoduleCommits(base), trees.inLfs(base, paths)]);
  const attributes = changes.filter(({ path }) => posix.basename(path) === '.gitattributes');
  const settings = (await readEdits(trees, base, tree, attributes))
    .filter(({ before, after }) => filterLines(before) !== filterLines(after))
    .map(({ path }) => path);
  const rules: [string, (path: string) => boolean][] = [
    [SUBMODULE, (path) => submodules.has(path)],
    [LFS_FILE, (path) => inLfs.includes(path)],
    [SETTINGS, (path) => ['.gitmodules', '.lfsconfig', ...settings].includes(path)],
  ];
  return paths.flatMap((path) => {
    const [text] = rules.find(([, applies]) => applies(path)) ?? [];
    return text ? { path, text } : [];
  });
}

function filterLines(attributes: string): string {
  return linesOf(attributes)
    .filter((line) => /\s[-!]?filter\b/.test(line))
    .join('\n');
}
