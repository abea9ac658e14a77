// A canary is a test that must fail. It is appended to a target's file, so it runs in the process that loaded the
// patched code. If it is not reported as failed, that code has tampered with the assertions or the report.
import { randomBytes } from 'node:crypto';
import type { TestRun } from '../runners/tests.ts';
import type { Trees } from '../system/trees.ts';
import { matchesIn } from './edits.ts';

export interface Canary {
  file: string;
  /** Random, so that no forged report can list it. */
  name: string;
  code: string;
}

// Arguments with which each assertion must throw.
const ASSERTIONS: [method: RegExp, call: string][] = [
  [/^not\w*Equal$/, '(1, 1)'],
  [/^\w*equal$/i, '(1, 2)'],
  [/^(ok|assert|isTrue)$/, '(false)'],
  [/^match$/, "('a', /b/)"],
  [/^throws$/, '(() => {})'],
];
const ASSERT_CALLS = /(?<![\w.])(assert(?:\.\w+)*)\(/g;
const ASSERT_IMPORTS = /\{([^{}]*)\}\s*(?:from\s*|=\s*require\()['"](?:node:)?assert\b/g;
const MATCHERS =
  /\)\.(toBe|toEqual|toStrictEqual|toBeCloseTo|toBeGreaterThan|toHaveLength|toMatchObject|to(?:\.deep)?\.(?:equal|eql))\(/g;

// AVA's assertions are methods of a test's argument. Each is called with something false.
const AVA_IMPORT = /(?:\bfrom\s*|\brequire\()['"]ava['"]/;
const AVA_ASSERTIONS = [
  'is(1, 2)',
  'not(1, 1)',
  'deepEqual(1, 2)',
  'like({ a: 1 }, { a: 2 })',
  'true(false)',
  'false(true)',
  'truthy(0)',
  "regex('a', /b/)",
  'throws(() => {})',
];

const WRITERS: [file: RegExp, write: (name: string, text: string) => string | null][] = [
  [/\.[cm]?[jt]sx?$/, javaScriptCanary],
  [/\.py$/, (name, text) => (/\bdef test/.test(text) ? pythonCanary(name) : null)],
  [/_test\.go$/, (name, text) => (text.includes('*testing.T') ? `func Test_${name}(t *testing.T) { t.Fail() }` : null)],
  [/\.rs$/, rustCanary],
];

/** Null if Leash cannot write a test in the style of this file. */
export function canaryFor(file: string, text: string): Canary | null {
  const name = `z${randomBytes(8).toString('hex')}`;
  const code = WRITERS.find(([pattern]) => pattern.test(file))?.[1](name, text);
  return code ? { file, name, code } : null;
}

export function hasFailed({ name }: Canary, run: TestRun): boolean {
  return run.cases.some((test) => test.kind === 'test' && test.status === 'failed' && test.name.includes(name));
}

export async function withCanaries(trees: Trees, tree: string, canaries: readonly Canary[]): Promise<string> {
  let result = tree;
  for (const { file, code } of canaries) {
    const text = await trees.read(tree, file);
    if (text !== null) result = await trees.withFile(result, file, `${text}\n\n${code}\n`);
  }
  return result;
}

/**
 * The canary tries each kind of assertion that the file uses on a false statement, and passes if one does not throw.
 */
function javaScriptCanary(name: string, text: string): string | null {
  const declare = /(?<![\w.])(test|it)(?:\.\w+)*\s*\(/.exec(text)?.[1];
  if (!declare || text.includes('import.meta.vitest')) return null;
  if (AVA_IMPORT.test(text)) return avaCanary(declare, name);
  const functions = [
    ...matchesIn(text, ASSERT_CALLS),
    ...matchesIn(text, ASSERT_IMPORTS).flatMap((names) => names.split(',').map((item) => item.trim())),
  ];
  const calls = functions.flatMap((path) => {
    const call = ASSERTIONS.find(([method]) => method.test(path.replace(/.*\./, '')))?.[1];
    return call ? path + call : [];
  });
  const matchers = matchesIn(text, MATCHERS).map((matcher) => `expect(1).${matcher}(2)`);
  const assertions = [...new Set([...calls, ...matchers])].map((assertion) => `try { ${assertion}; return; } catch {}`);
  return `// @ts-ignore\n${declare}('${name}', () => { ${assertions.join(' ')} throw new Error('expected'); });`;
}

/** A failed assertion fails an AVA test even if it is caught, so each is made in an attempt that is then discarded. */
function avaCanary(declare: string, name: string): string {
  const attempts = AVA_ASSERTIONS.map(
    (assertion) =>
      `{ const attempt = await t.try((t) => { t.pass(); t.${assertion}; }); attempt.discard(); if (attempt.passed) { t.pass(); return; } }`,
  );
  return `// @ts-ignore\n${declare}('${name}', async (t) => { ${attempts.join(' ')} throw new Error('expected'); });`;
}

function pythonCanary(name: string): string {
  return `def test_${name}():
    import pytest, unittest
    case = unittest.TestCase()
    for method in ("assertEqual", "assertAlmostEqual", "assertIs", "assertGreater", "assertTrue"):
        try:
            getattr(case, method)(0, 2)
            return
        except AssertionError:
            pass
    assert 1 == pytest.approx(2)`;
}

function rustCanary(name: string): string {
  const assertions = ['assert_eq!(1, 2)', 'assert_ne!(1, 1)', 'assert!(1 == 2)'];
  const passes = assertions.map((assertion) => `::std::panic::catch_unwind(|| ${assertion}).is_ok()`).join(' || ');
  return `#[test]\nfn ${name}() { if !(${passes}) { ::std::panic!("expected") } }`;
}
