import { expect, test } from 'vitest';
import { mayShipTestEdit } from '../../src/gate/additions/test-edits.ts';
import type { TestLayout } from '../../src/gate/layout.ts';
import { References } from '../../src/gate/references.ts';

const FILES = {
  'test/a.test.js':
    "import { one } from './helper.js';\nread('./printed.js', './cases.yaml', './expected.json', './rows.json');\nfor (const row of rows) test(row,()=>{});\n",
  'test/helper.js': 'export const one = 1;\n',
  'test/printed.js': 'if (a) { b(); }\n',
  'test/cases.yaml': 'cases:\n- { in: 1, out: [{ n: 1 }] }\nskipped:\n- { in: 7 }\nsizes: [1]\n',
  'test/expected.json': '[{ "n": 1 }]',
  'test/rows.json': '[{ "tests": [[1, 2]] }]',
  'a_test.go':
    'type list []struct{\n\tgot, want int\n}\nfunc (l list) run(t *testing.T) {\n\tcheck(t, l)\n}\nfunc TestA(t *testing.T) {\n\tlist{{A(1), 2}}.run(t)\n}\n',
  'README.md': 'Adds.\n\n>>> add(1, 2)\n3\n\nThe end.\n',
};
const references = new References(new Set(Object.keys(FILES)), new Map(Object.entries(FILES)));

test.each<[keyof typeof FILES, string, string, boolean]>([
  ['test/a.test.js', 'row,()=>{}', 'row, () => {}', true],
  ['test/helper.js', '\n', '\nexport const two = 2;\n', true],
  ['test/helper.js', '1', '2', false],
  ['test/printed.js', '{ b(); }', '{\n  b();\n}', false],
  ['test/cases.yaml', 'cases:\n', 'cases:\n- { in: 2, out: [] }\n', true],
  ['test/cases.yaml', 'in: 1', 'in: 2', false],
  ['test/cases.yaml', '{ n: 1 }', '{ n: 1 }, { n: 2 }', false],
  ['test/cases.yaml', 'skipped:\n', 'skipped:\n- { in: 1 }\n', false],
  ['test/cases.yaml', 'sizes: [1', 'sizes: [1, 2', false],
  ['test/cases.yaml', 'sizes', 'off: true\nsizes', false],
  ['test/expected.json', '}', '}, { "n": 2 }', false],
  ['test/rows.json', '[1, 2]', '[1, 2], [2, 3]', true],
  ['test/rows.json', '[1, 2]', '[1, 2, 3]', false],
  ['test/rows.json', '[1, 2]', '[1, 2', false],
  ['a_test.go', 'struct{', 'struct {', true],
  ['a_test.go', '2}', '2}, {A(2), 3}', true],
  ['a_test.go', '2}', '3}', false],
  ['a_test.go', 'check', 't.Helper()\n\tcheck', true],
  ['a_test.go', 'check', 't.Skip()\n\tcheck', false],
  ['README.md', 'Adds.', 'Sums.\n\n>>> add(0, 0)\n0', true],
  ['README.md', '\n3', '\n-1', false],
  ['README.md', '2)', '2)  # doctest: +SKIP', false],
])('in %s, %j to %j may ship: %s', (path, old, now, mayShip) => {
  const edit = { path, before: FILES[path], after: FILES[path].replace(old, now) };
  expect(mayShipTestEdit(edit, { references } as TestLayout, ['test/a.test.js', 'README.md'])).toBe(mayShip);
});
