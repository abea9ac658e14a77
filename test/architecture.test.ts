// Imports run down the list of folders in docs/architecture.md, never up.
import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { defaultConfig } from '../src/recipes/index.ts';

const rows = readFileSync('docs/architecture.md', 'utf8').match(/^\| `(?!src\/)[a-z]+\/`[^|]*/gm) ?? [];
const levelOf = (folder: string) => rows.findIndex((row) => row.includes(`\`${folder}/\``));
const folderOf = (path: string) => path.split('/')[1] ?? '';
const files = globSync('src/*/**/*.{ts,cts}');

function importsOf(file: string) {
  const relative = readFileSync(file, 'utf8').matchAll(/(?:from |import ?\(?)'(\.[^']+)'/g);
  return [...relative].map(([, path = '']) => posix.join(posix.dirname(file), path));
}

test('every folder of src is in the list', () => {
  expect(files.length).toBeGreaterThan(0);
  expect(files.filter((file) => levelOf(folderOf(file)) < 0)).toEqual([]);
});

test('no folder imports from one above it', () => {
  const wrong = files.flatMap((file) =>
    importsOf(file)
      .filter((path) => path.startsWith('src/') && levelOf(folderOf(path)) < levelOf(folderOf(file)))
      .map((path) => `${file} imports ${path}`),
  );
  expect(wrong).toEqual([]);
});

test('the loop and the phases name no recipe', () => {
  const names = defaultConfig().recipes.map(({ name }) => name);
  const core = files.filter((file) => ['loop', 'run', 'proposals'].includes(folderOf(file)));
  const naming = core.filter(
    (file) =>
      names.some((name) => readFileSync(file, 'utf8').includes(`'${name}'`)) ||
      importsOf(file).some((path) => /^src\/recipes\/(?!index|recipe)/.test(path)),
  );
  expect([names.length > 0, naming]).toEqual([true, []]);
});
