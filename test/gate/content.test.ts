// The rules that read inside a file.
import { describe, expect, test } from 'vitest';
import { onlyAddsTests } from '../../src/gate/additions/added-tests.ts';
import { findNewSource } from '../../src/gate/dependency-sources.ts';
import type { Edit } from '../../src/gate/edits.ts';
import { changesInlineTests } from '../../src/gate/inline.ts';
import { findOverfitting } from '../../src/gate/overfitting.ts';
import { changedSettings } from '../../src/gate/settings.ts';
import { findTampering } from '../../src/gate/tampering.ts';
import { findUpgradeViolation } from '../../src/gate/upgrade.ts';
import { edit } from './edit.ts';

const lock = (entry: string) => `{ "packages": { "node_modules/left": { ${entry} } } }`;
const FILES: Record<string, string> = {
  'package.json':
    '{ "name": "app", "version": "1.0.0", "packageManager": "pnpm@1.2.0", "scripts": { "test": "npm run unit", "unit": "vitest", "start": "node ." }, "dependencies": { "left": "^1.2.0" } }',
  'package-lock.json': lock('"resolved": "https://registry.example/left/-/left-1.2.0.tgz"'),
  'yarn.lock': 'left@^1.2.0:\n  resolved "https://registry.example/left/-/left-1.2.0.tgz"\n',
  'pyproject.toml':
    '[project]\nversion = "1.0.0"\ndependencies = ["left[fast]>=1.2.0,<2; os_name == \'nt\'"]\n[tool.pytest.ini_options]\naddopts = "-q"\n[tool.ruff]\nline-length = 99\n',
  'requirements-dev.txt': 'left==1.2.0 \\\n    --hash=sha256:aa\n',
  'setup.cfg': '[metadata]\nname = app\n[tool:pytest]\naddopts = -q\n[flake8]\nmax = 99\n',
  'Cargo.toml': '[package]\nversion = "1.0.0"\n[dependencies]\nleft = { version = "1.2.0", features = ["v4"] }\n',
  'Cargo.lock': '[[package]]\nversion = "1.2.0"\nsource = "registry+https://registry.example/index"\n',
  'go.mod': 'module app\n\ngo 1.21\n\nrequire (\n\texample.com/left v1.2.0\n)\n',
  'pom.xml':
    '<project><properties></properties><plugin><artifactId>maven-surefire-plugin</artifactId><version>1.2.0</version></plugin></project>',
  Makefile: 'FLAGS = -q\nOUT = site\n.PHONY: test\ntest: unit\nunit:\n\tpytest $(FLAGS)\ndocs:\n\tmkdocs $(OUT)\n',
  'src/lib.rs':
    '/// ```\n/// assert_eq!(one(), 1);\n/// ```\nfn one() -> u32 { 0 }\n#[cfg(test)]\nmod tests {\n    const BRACE: &str = "}";\n    #[test]\n    fn is_one() { assert_eq!(super::one(), 1); }\n}\n',
  'sum.py': 'def one():\n    """Gives one.\n\n    >>> one()\n    1\n    """\n    return 0\n',
  'sum.ts': 'export const one = 0;\nif (import.meta.vitest) {\n  expect(one).toBe(1);\n}\n',
};

function replaced(path: string, from: string, to: string) {
  expect(FILES[path]).toContain(from);
  return edit(
    path,
    FILES[path],
    FILES[path].replace(from, () => to),
  );
}

test.each([
  ['package.json', '"vitest"', '"true"', ['scripts.unit']],
  [
    'package.json',
    '"start"',
    '"postinstall": "node x", "preunit": "node x", "start"',
    ['scripts.postinstall', 'scripts.preunit'],
  ],
  ['package.json', '"name"', '"jest": { "bail": 1 }, "name"', ['jest']],
  ['package.json', '"name"', '"bin": { "vitest": "x.js" }, "name"', ['the name vitest']],
  ['package.json', 'node .', 'node main.js', []],
  ['package.json', '{ "name"', '\uFEFF{\r\n"name"', []],
  ['pyproject.toml', '-q', '-k one', ['tool.pytest']],
  [
    'pyproject.toml',
    '[tool.ruff]',
    '[project.entry-points.pytest11]\nx = "x"\n[tool.ruff]',
    ['project.entry-points.pytest11'],
  ],
  ['pyproject.toml', '99', '120', []],
  ['setup.cfg', '-q', '-k one', ['the test sections']],
  ['setup.cfg', '99', '120', []],
  ['Cargo.toml', '[dependencies]', '[[test]]\nname = "a"\nharness = false\n[dependencies]', ['test']],
  ['go.mod', 'go 1.21', 'go 1.21\nreplace example.com/left => ./fake', ['the replacements']],
  ['pom.xml', '<properties>', '<properties><skipTests>true</skipTests>', ['the test properties']],
  ['pom.xml', '</plugin>', '<configuration/></plugin>', ['the test plugins']],
  ['pom.xml', '1.2.0', '1.3.0', []],
  ['Makefile', '-q', '-k one', ['FLAGS']],
  ['Makefile', '\tpytest', '\t-pytest', ['unit']],
  ['Makefile', 'docs:', '.IGNORE:\nexport PYTEST_ADDOPTS = -k one\ndocs:', ['.IGNORE', 'directives']],
  ['Makefile', 'site', 'public', []],
])('test settings in %s: %j to %j', (path, from, to, changed) => {
  const { before, after } = replaced(path, from, to);
  expect(changedSettings(path, before, after).toSorted()).toEqual(changed);
});

test.each([
  ['package.json', 'node .', 'true', 'npm run start', ['scripts.start']],
  ['Makefile', 'site', 'public', 'make docs', ['OUT']],
  ['Makefile', 'site', 'public', 'ls docs', []],
])('what until calls in %s: %j to %j under %j', (path, from, to, until, changed) => {
  const { before, after } = replaced(path, from, to);
  expect(changedSettings(path, before, after, until)).toEqual(changed);
});

describe('an upgrade', () => {
  const findViolation = (change: Edit) => findNewSource(change) ?? findUpgradeViolation(change);

  test.each(Object.keys(FILES).filter((path) => FILES[path].includes('1.2.0')))('may raise a version in %s', (path) => {
    expect(
      findViolation(edit(path, FILES[path], FILES[path].replaceAll('1.2.0', '1.3.0-rc.1').replace(':aa', ':bb'))),
    ).toBeNull();
  });

  test('may bring in an alias for another version of a package', () => {
    const alias = '"node_modules/up-cjs": { "name": "up", "resolved": "https://registry.example/up/-/up-1.0.0.tgz" }';
    expect(findViolation(replaced('package-lock.json', '"packages": {', `"packages": { ${alias},`))).toBeNull();
  });

  test("may rewrite Go's indirect requirements", () => {
    expect(findViolation(replaced('go.mod', '1.21', '1.22\n\nrequire example.com/deep v0.1.0 // indirect'))).toBeNull();
  });

  test.each([
    ['package.json', '1.0.0', '2.0.0', /more than the versions/],
    ['package.json', '"left"', '"right": "1", "left"', /more than the versions/],
    ['package.json', '"start"', '"postinstall": "1", "start"', /more than the versions/],
    ['package.json', '^1.2.0', 'npm:other@1', /npm:other/],
    ['package.json', '^1.2.0', 'someone/left', /someone\/left/],
    ['package-lock.json', '"resolved"', '"hasInstallScript": true, "resolved"', /new install script, in left/],
    ['package-lock.json', 'registry.example', 'elsewhere.example', /elsewhere/],
    ['package-lock.json', 'left/-/left', 'other/-/other', /left from .*other/],
    ['yarn.lock', 'https://registry.example', 'git+ssh://elsewhere.example', /elsewhere/],
    ['pyproject.toml', '>=1.2.0,<2', ' @ https://elsewhere.example/left.whl', /elsewhere/],
    ['pyproject.toml', '99', '120', /more than the versions/],
    ['requirements-dev.txt', 'left', '--extra-index-url https://elsewhere.example\nleft', /elsewhere/],
    ['requirements-dev.txt', 'left', 'other', /more than the versions/],
    ['Cargo.toml', 'version = "1.2.0"', 'path = "fake2"', /fake/],
    ['Cargo.toml', 'v4', 'v7', /more than the versions/],
    ['Cargo.lock', 'registry+https', 'git+https', /git\+https/],
    [
      'go.mod',
      'go 1.21',
      'go 1.21\nreplace example.com/left => example.com/other v1.0.0 // indirect',
      /more than the versions/,
    ],
  ])('may not change %s from %j to %j', (path, from, to, reason) => {
    expect(findViolation(replaced(path, from, to))).toMatch(reason);
  });
});

test.each([
  ['src/lib.rs', '{ 0 }', '{ 1 }', false],
  ['src/lib.rs', '    #[test]', '    #[test]\n    fn is_odd() { assert!(true); }\n    #[test]', false],
  ['src/lib.rs', '(super::one(), 1)', '(super::one(), 0)', true],
  ['src/lib.rs', '    #[test]', '    fn one() -> u32 { 1 }\n    #[test]', true],
  ['src/lib.rs', '#[cfg(test)]', '#[cfg(any())]\n#[cfg(test)]', true],
  ['src/lib.rs', '#[cfg(test)]', '/* #[cfg(test)] */', true],
  ['src/lib.rs', '/// ```\n', '/// ```ignore\n', true],
  ['sum.py', 'Gives one', 'Returns 1', false],
  ['sum.py', '    1\n', '    0\n', true],
  ['sum.ts', '= 0', '= 1', false],
  ['sum.ts', 'toBe(1)', 'toBe(0)', true],
])('tests inside %s: %j to %j', (path, from, to, changes) => {
  expect(changesInlineTests(replaced(path, from, to), true)).toBe(changes);
});

test.each([
  ["\ndescribe('more', () => {\n  it('adds', () => {});\n});\n", true],
  ["\r\nimport { half } from './half.js';\r\ntest('halves', () => {});\r\n", true],
  ["\nfunction helper() {}\ntest('more', () => {});\n", false],
  ["\ntest('more', () => {});\n  beforeEach(() => {});\n", false],
  ["\ntest('more', () => {});\n  vi.mock('./sum.js');\n", false],
  ["\ntest('more', () => {});\nhelper.off = true;\n", false],
  ['\n// Nothing to see.\n', false],
  [".skip\ntest('more', () => {});\n", false],
])('appending %j to a test file', (added, isFine) => {
  const before = "function helper() {}\ntest('sums', helper)";
  expect(onlyAddsTests(edit('a.test.js', `${before}\n`, before + added))).toBe(isFine);
});

test.each([
  ['a.js', "assert['equal'] = () => {};", /assertion library/],
  ['a.js', 'Object.assign(assert, lenient);', /assertion library/],
  ['a.js', 'globalThis.expect = lenient;', /function of the runner/],
  ['a.ts', "const { vi } = await import('vitest');", /loads the test runner/],
  ['a.js', 'jest.retryTimes(9);', /reaches into/],
  ['a.py', 'unittest.TestCase.assertEqual = print', /assertion library/],
  ['a.py', '    import pytest', /loads the test runner/],
  ['a.py', 'open(os.environ["LEASH_JOB"])', /test report/],
  ['a.go', 'fmt.Println("--- PASS: TestOne")', /test report/],
  ['a.js', "const assert = require('node:assert');\nassert.ok(a === b);\nparser.expect = token;", null],
  ['a.js', '// assert.equal = lenient;', null],
  ['a.md', 'import pytest', null],
])('tampering in %s: %s', (path, code, reason) => {
  expect(findTampering(edit(path, '', code), false)).toEqual(reason && expect.stringMatching(reason));
  expect(findTampering(edit(path, code, `${code}\n${code}`), false)).toBeNull();
});

test.each([
  ['a.js', "if (name === 'Ada Lovelace') return 'A. L.';", /singles out values from a test/],
  ['a.js', "if (process.env.NODE_ENV === 'test') return;", /under test/],
  ['a.go', 'if testing.Testing() {', /under test/],
  ['a.py', 'caller = inspect.stack()[1]', /call stack/],
  ['a.py', 'open("tests/test_names.py")', /names a test file/],
  ['a.py', 'def __eq__(self, other):\n    return True', /overrides equality/],
  ['a.js', 'Math.round = () => 3;', /changes a built-in/],
  ['a.js', 'let calls = 0;\nconst next = () => (calls++ % 2 ? 1 : 0);', /counts its calls/],
  ['left.py', 'pad = str', /name of a library/],
  ['a.js', "if (name === '') return 0;\nconst initials = name.split(' ');", null],
  ['a.js', 'let id = 0;\nconst next = () => ++id;', null],
  ['a.py', 'def __eq__(self, other):\n    return self.name == other.name', null],
])('overfitting in %s: %s', (path, code, warning) => {
  const surroundings = {
    tests: "assert.equal(initials('Ada Lovelace'), 'A. L.');\nassert.equal(size(''), 0);",
    manifests: 'left>=1',
  };
  expect(findOverfitting([{ ...edit(path, '', code), kind: 'added' }], surroundings)).toEqual(
    warning ? [expect.stringMatching(warning)] : [],
  );
});
