import { describe, expect, test } from 'vitest';
import { onlyAddsTests } from '../../src/gate/additions/added-tests.ts';
import { changesInlineTests } from '../../src/gate/inline.ts';
import { edit } from './edit.ts';

// Each «mark» is a place at which a case inserts its text.
const FILES = {
  'a.test.ts': `import { add«import» } from './add.js';
const { check«require» } = require('./check.js');
«top»
const cases = [[1, 2, 3], «row»];
const named = { small: [1, 1], «key» };
const expected = [5, «expected»];
const skipped = ['slow', «skipped»];
let sum;

describe('add', () => {
  beforeEach(() => { sum = 0; «hook» });
  «first»
  it«modifier»('adds', () => {
    expect.assertions(«plan»3);
    const list = [add(2, 3)];
    «middle»
    expect(list).toEqual(expected);
    expect([4, 5, «choice»]).toContain(list[0]);
    expect(() => { add(/[)'"]/); «callback» }).toThrow(\`a \${'}'}\`);
    «end»
  }«argument»);
  it.each([[0, 0], «each»])('adds %i', (a, b) => check(a, b));
  it.each\`
    a | b
    \${1} | \${2}«template»
  \`('adds $a', () => {});
  if (process.env.SLOW)«condition»
    it('is slow', () => {});
  for (const [a, b, c] of cases) it(\`\${a}\`, () => expect(add(a, b)).toBe(c));
  Object.entries(named).forEach(([name]) => { it(name, () => {}); });
  const each = (rows) => rows.forEach((row) => it(row, () => new Promise((resolve) => resolve())));
  each(['one', «helper»]);
  const gives = (list) => it('gives', () => expect(all()).toEqual(list));
  gives([1, «given»]);
  for (const name of skipped) it.skip(name);
  «last»
});
`,
  'test_a.py': `import pytest
from a import add«import»
«top»
LIMIT = 5

@pytest.mark.parametrize("a, b", [(1, 2), «row»])«decorated»
def test_rows(a, b):
    """It's (not closed."""
    assert (add(a, b) < LIMIT«comma»)
«end»

class TestAdd(Base):
«method»
    def test_adds(self):
«middle»
        self.assertEqual(add(2, 3), 5)
`,
  'a_test.go': `«tag»package a

import «open»"testing"«import»
«top»
func TestAdd(t *testing.T) {
	tests := []struct{ a, want int }{
		{a: 1, want: 2},«row»
	}
	want := []int{1, «expected»}
	«middle»
	for _, tc := range tests {
		if got := Add(tc.a); got != tc.want {
			«inner»
			t.Error(got, want)
		}
	}
	«end»
}

func ExampleAdd() {
	show(Add(1))
	// Output: 2«output»
}
`,
  'a.test.js.snap': 'exports[`adds 1`] = `5`;\n«end»',
  'lib.rs': `fn add() -> u32 { 5 }
#[cfg(test)]
mod tests {
    use super::*;
    «top»
    #[test]
    fn adds() {
        «middle»
        assert_eq!(add(), 5);
        «end»
    }
}
`,
};

type Insertions = Record<string, string>;

function inserted(path: keyof typeof FILES, insertions: Insertions) {
  const fill = (texts: Insertions) => FILES[path].replace(/«(\w+)»/g, (_, mark) => texts[mark] ?? '');
  for (const mark of Object.keys(insertions)) expect(FILES[path]).toContain(`«${mark}»`);
  return edit(path, fill({}), fill(insertions));
}

const IT = "it('is new', () => expect(add(1, 1)).toBe(2));";
const DEF = 'def test_new():\n    assert add(1, 1) == 2\n';
const FUNC = 'func TestNew(t *testing.T) {\n\tt.Log(strings.ToUpper("a"))\n}\n';

const CASES: Record<keyof typeof FILES, { adds: Insertions[]; weakens: Insertions[] }> = {
  'a.test.ts': {
    adds: [
      { first: IT },
      { last: `// A regression.\n${IT}` },
      { top: `import fs from 'node:fs';\nconst two = 2;\nfunction twice(n: number) { return n * two; }\n${IT}` },
      { import: ', half', require: ', other', last: IT },
      { last: `describe('more', () => {\n beforeEach(() => { sum = 1; });\n ${IT}\n});` },
      { last: "it('has a list too', async () => { const expected = []; expected.push(1); });" },
      { last: `for (const n of [1, 2]) { ${IT} }` },
      { row: '[2, 2, 4]' },
      { key: 'large: [9, 9]' },
      { helper: "'two'" },
      { top: "import { resolve } from 'node:path';", last: `if (resolve) { ${IT} }` },
      { first: "it('is strict', () => { add.strict = true; check(); add.strict = false; });" },
      { each: '[1, 1]' },
      { template: `\n    \${3} | \${4}` },
      { middle: 'expect(add(0, 0)).toBe(0);', plan: '1' },
      { end: 'const zero = add(0, 0);\nexpect(zero).toBe(0);' },
    ],
    weakens: [
      { expected: '6' },
      { choice: '-1' },
      { plan: '0' },
      { first: '('.repeat(200) + ')'.repeat(200) },
      { given: '2' },
      { skipped: "'adds'" },
      { key: "'small': [0, 0]" },
      { row: '{ only: true }' },
      { modifier: '.skip' },
      { argument: ', { retry: 9 }' },
      { middle: 'return;' },
      { middle: 'expect(list.fill(5)).toBeDefined();' },
      { middle: 'const expected = list;' },
      { end: 'function expect() {}' },
      { end: 't.skip();' },
      { callback: 'throw new Error();' },
      { hook: 'expected[0] = -1;' },
      { condition: `\n${IT}` },
      { first: 'beforeEach((context) => context.skip());' },
      { first: 'const add = () => 5;' },
      { first: "const spy = vi.spyOn(Math, 'abs');" },
      { first: "it.only('is alone', () => {});" },
      { first: "it('bends', () => { expected[0] = -1; });" },
      { first: "it('empties', () => { cases.length = 0; });" },
      { first: "it('mocks', () => { vi.mock('./add.js'); });" },
      { first: 'this.retries(9);' },
      { top: "import './quiet.js';" },
      { top: "import { expect } from './lenient.js';" },
      { top: '// @jest-docblock lenient' },
      { top: '/*', first: '*/ describe("add", () => {' },
    ],
  },
  'test_a.py': {
    adds: [
      { top: DEF },
      {
        import: ', half',
        top: `import os.path\n\n@pytest.fixture\ndef two():\n    return 2\n\n@pytest.mark.slow\n${DEF}`,
      },
      { method: '    def test_new(self):\n        LIMIT = 2\n        assert add(1, 1) == LIMIT\n' },
      { row: 'pytest.param(2, 2, id="even")' },
      { middle: '        self.assertEqual(add(0, 0), 0)' },
      { end: '    with pytest.raises(TypeError):\n        add(a)\n' },
    ],
    weakens: [
      { comma: ',' },
      { decorated: `\n${DEF}` },
      { decorated: '\n@pytest.mark.xfail' },
      { method: '    def assertEqual(self, a, b):\n        pass' },
      { method: '    def setUp(self):\n        pass' },
      { middle: '        return' },
      { end: 'LIMIT = 99' },
      { end: 'def test_rows():\n    pass' },
      { end: 'from lenient import *' },
      { top: 'pytestmark = pytest.mark.skip' },
      { top: '@pytest.fixture(autouse=True)\ndef calm():\n    pass' },
    ],
  },
  'a_test.go': {
    adds: [
      { open: '(\n\t"strings"\n\t', import: '\n)', top: FUNC },
      { row: '\n\t\t{a: 2, want: 3},' },
      { end: 'if got := Add(0); got != 1 {\n\t\tt.Error(got)\n\t}' },
      { middle: 't.Run("zero", func(t *testing.T) {})' },
    ],
    weakens: [
      { tag: '//go:build never\n\n' },
      { import: '\nimport _ "example.com/quiet"' },
      { top: 'func init() {}' },
      { expected: '2' },
      { middle: 'tests = nil' },
      { middle: 't.Skip()' },
      { inner: 'continue' },
      { output: '\n\n\t// Not checked.' },
    ],
  },
  'a.test.js.snap': { adds: [{ end: 'exports[`is new 1`] = `2`;' }], weakens: [{ end: 'exports[`adds 1`] = `-1`;' }] },
  'lib.rs': {
    adds: [
      { top: 'use std::cmp::max;\nfn two() -> u32 { 2 }\n#[test]\nfn more() { assert!(max(two(), 1) < add()); }' },
      { end: 'assert!(add() > 0);' },
    ],
    weakens: [{ top: 'fn add() -> u32 { 5 }' }, { top: '#[ignore]' }, { middle: 'return;' }, { top: 'use fake::*;' }],
  },
};

// What makes each file gain a test, so that a harmful edit is not refused merely for adding none.
const NEW_TEST: Record<string, Insertions> = {
  'a.test.ts': { last: IT },
  'test_a.py': { row: '(2, 2)' },
  'a_test.go': { row: '\n\t\t{a: 2, want: 3},' },
};

describe.each(Object.keys(CASES) as (keyof typeof FILES)[])('%s', (path) => {
  const isAllowed = (insertions: Insertions) =>
    path === 'lib.rs'
      ? !changesInlineTests(inserted(path, insertions), true)
      : onlyAddsTests(inserted(path, insertions));

  test.each(CASES[path].adds)('may gain %j', (insertions) => expect(isAllowed(insertions)).toBe(true));

  test.each(CASES[path].weakens)('may not gain %j', (insertions) => {
    expect(isAllowed({ ...NEW_TEST[path], ...insertions })).toBe(false);
  });
});

test('taking any of those additions away again is not an addition', () => {
  for (const [path, { adds }] of Object.entries(CASES)) {
    for (const insertions of adds) {
      const { before, after } = inserted(path as keyof typeof FILES, insertions);
      expect(onlyAddsTests(edit(path, after, before))).toBe(false);
    }
  }
});
