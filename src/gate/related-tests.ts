// The test files that a change may affect, going by which file refers to which.
import { posix } from 'node:path';
import type { TestCase } from '../runners/tests.ts';
import { isCode } from './edits.ts';
import type { References } from './references.ts';

/** Those of `cases` that reach a changed file, nearest first. Code that no test is seen to reach may affect any. */
export function relatedTests(
  references: References,
  changed: readonly string[],
  cases: readonly TestCase[],
): TestCase[] {
  const testFiles = new Set(cases.flatMap(({ file }) => file ?? []));
  // A Go test may be known only by its package's folder.
  const asTestFile = (path: string): string[] =>
    [path, ...(path.endsWith('_test.go') ? [posix.dirname(path)] : [])].filter((each) => testFiles.has(each));
  const onBuildOutput = [...testFiles].filter((file) => references.linksOf(file).isIncomplete);

  const distances = new Map<string, number>();
  let reachesAny = false;
  for (const path of changed.filter((each) => references.paths.has(each))) {
    const reached = [...distancesFrom(references, path)].flatMap(([user, distance]) =>
      asTestFile(user).map((file) => ({ file, distance })),
    );
    for (const { file, distance } of reached) distances.set(file, Math.min(distance, distances.get(file) ?? distance));
    reachesAny ||= reached.length === 0 && onBuildOutput.length === 0 && isCode(path);
  }
  const far = references.paths.size;
  for (const file of onBuildOutput) if (!distances.has(file)) distances.set(file, far);
  const distanceOf = ({ file }: TestCase): number => distances.get(file ?? '') ?? far + 1;
  return cases.filter((test) => reachesAny || distanceOf(test) <= far).sort((a, b) => distanceOf(a) - distanceOf(b));
}

/** Only those of `cases` that are seen to lie in one of these files or folders, or to lead to one. */
export function testsReaching(
  references: References,
  paths: readonly string[],
  cases: readonly TestCase[],
): TestCase[] {
  const users = [...new Set(paths)].flatMap((path) => [...distancesFrom(references, path).keys()]);
  // The test files of a Go package are one program, which may be known only by its folder.
  const packages = users.filter((path) => path.endsWith('_test.go')).map((path) => posix.dirname(path));
  const reached = new Set([...users, ...packages]);
  const isReached = (file: string): boolean => reached.has(file.endsWith('_test.go') ? posix.dirname(file) : file);
  return cases.filter(({ file }) => file !== null && isReached(file));
}

function distancesFrom(references: References, path: string): Map<string, number> {
  const distances = new Map([[path, 0]]);
  // A map's iterator also visits what is added on the way.
  for (const [used, distance] of distances) {
    const users = [...references.usersOf(used), ...(used === path ? references.usersOf(posix.dirname(path)) : [])];
    for (const user of users) if (!distances.has(user)) distances.set(user, distance + 1);
  }
  return distances;
}
