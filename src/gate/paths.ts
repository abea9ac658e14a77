// Guesses each path's role from its name; usage.ts settles it. Matching ignores letter case, as the file systems of
// macOS and Windows do.
import { posix } from 'node:path';
import picomatch from 'picomatch';

/**
 * `locked`: no patch may change it. `installed`: a dependency or a cache. `harness`: it decides how tests run. `test`:
 * a test, or a file that tests rely on. `source`: anything else, which may still contain tests or test settings.
 */
export type PathRole = 'locked' | 'installed' | 'harness' | 'test' | 'source';

export interface KnownPaths {
  protect: readonly string[];
  /** Files in which the runner reported tests, apart from source files with inline tests. */
  testFiles: readonly string[];
  /** What runner configs and test commands load, each without its extension. */
  loadedFiles: readonly string[];
  /** The folders that hold Markdown pages. */
  pageFolders: ReadonlySet<string>;
}

const LOCKED = /^\.github(\/|$)|(^|\/)(\.claude(\/|$)|claude\.local\.md$|\.mcp\.json$)/;
const INSTALLED =
  /(^|\/)(node_modules|site-packages|\.venv|__pycache__|[^/]+\.(egg|dist)-info)(\/|$)|(^|\/)vendor\/[\w-]+\.\w+\/|\.pyc$/;

const RUNNER_CONFIG = anyName(
  /(vitest|jest|karma|ava|playwright|cypress)([.-][\w.-]+)?\.(config|conf|setup|workspace|projects|shared)[\w.-]*/,
  /(vite|babel)\.config\.[\w.]+|\.(mocharc|babelrc|swcrc|nycrc|c8rc|taprc)[\w.]*|mocha\.opts|node\.config\.json/,
  /\.?pytest\.(ini|toml)|tox\.(ini|toml)|\.coveragerc|nextest\.toml|\.rspec|phpunit\.xml[\w.]*|junit-platform\.properties/,
);
const SET_UP = anyName(
  /(conftest|noxfile|sitecustomize|usercustomize)(\.py|\/.*)|[^/]*\.pth/,
  /(setup[._-]?(tests?|jest|vitest)|tests?[._-]?setup|global[._-]?(setup|teardown))\.\w+/,
  /(run[._-]?tests?)(\.\w+)?|tests?\.(sh|bash|bat|ps1)|mvnw|gradlew|\.mvn\/.*/,
  /\.(npmrc|yarnrc|yarnrc\.yml|pnpmfile\.[cm]?js|pnp\.[\w.]+)|\.yarn\/.*|patches\/[^/]+\.patch|\.cargo\/config(\.toml)?|go\.work/,
  // These decide what the checks and the reviewer get to see.
  /\.git(ignore|attributes|modules)/,
);
// Python looks in the project before it looks in the installed packages.
const SHADOWS_RUNNER = /^((src|lib)\/)?(_?pytest|pluggy|unittest|doctest|xdist|_?leash_\w+)(\.py$|\/)/;

const TEST_FOLDER =
  /(^|\/)(tests?|__tests?__|test[_-]?(data|utils?|helpers?|support|fixtures)|(__)?fixtures(__)?|__snapshots__|[^/]+\.[cm]?[jt]sx?-snapshots|__mocks__)\//;
// Ordinary folders have these names too, so they count only where the runner found tests.
const MAYBE_TEST_FOLDER = /^(?!(.*\/)?src\/)(.*?\/)??(t|specs?|e2e)\//;
const TEST_NAME = anyName(
  /[^/]+\.(test|spec|test-d|e2e)\.[^/]+|[^/]+_test\.go|[^/]+_spec\.rb|([^/]+_)?tests\.rs/,
  /[^/]+\.(snap|snapshot|ambr|golden)|\.env\.test[\w.]*/,
  /([^/]*[._-])?test(ing)?[._-]?(utils?|helpers?|support|data|fixtures?)\.\w+/,
);
// Such as ab-test.js or test_plan.py: the runner's report decides, if there is one.
const MAYBE_TEST_NAME = anyName(/(tests?|test[_-][^/]+|[^/]+[_-]test)\.([cm]?[jt]sx?|py|rb)/);
// A product may have a `fixtures` or a `tests` of its own, but hardly a `test-utils`.
const FOR_TESTS_ONLY = /test(ing)?[._-]?(data|util|helper|support|fixture)|__\w+__\//;
// Too weak for a role. Such a file is the tests' only if they use it and the product does not.
const HINT =
  /^(testing|testkit|goldens?|snapshots?|baselines?|expected|expectations?|(test)?cases|mocks?|fakes?|stubs?)$/;

export function roleFinder({ protect, testFiles, loadedFiles, pageFolders }: KnownPaths): (path: string) => PathRole {
  const isProtected = globMatcher(protect, { nocase: true });
  const reported = new Set(testFiles.map(foldCase));
  const folders = [...new Set([...reported].flatMap((file) => MAYBE_TEST_FOLDER.exec(file)?.[0] ?? []))];
  const loaded = new Set(loadedFiles.map(foldCase));
  return (original) => {
    const path = foldCase(original);
    if (LOCKED.test(path) || isProtected(original) || instructsAgents(original, pageFolders)) return 'locked';
    if (reported.has(path)) return 'test';
    const isTest = hasTestName(path) || folders.some((folder) => path.startsWith(folder));
    if (INSTALLED.test(path)) return 'installed';
    if (RUNNER_CONFIG.test(path) || SET_UP.test(path) || SHADOWS_RUNNER.test(path)) return 'harness';
    if (loaded.has(withoutExtension(path)) || loaded.has(path)) return 'harness';
    return isTest || (reported.size === 0 && MAYBE_TEST_NAME.test(path)) ? 'test' : 'source';
  };
}

/** Among other pages, `claude.md` is a page about Claude. Anywhere else, it is CLAUDE.md in another spelling. */
function instructsAgents(path: string, pageFolders: ReadonlySet<string>): boolean {
  const name = posix.basename(path);
  return foldCase(name) === 'claude.md' && (name.startsWith('CLAUDE') || !pageFolders.has(posix.dirname(path)));
}

/** The folders above a path that are named like folders of tests. */
export function testFoldersOf(path: string): string[] {
  const names = path.split('/').slice(0, -1);
  const isNamed = (name: string): boolean => TEST_FOLDER.test(`${name}/`) || MAYBE_TEST_FOLDER.test(`${name}/`);
  return names.flatMap((name, index) => (isNamed(foldCase(name)) ? names.slice(0, index + 1).join('/') : []));
}

export function isNamedForTestsOnly(path: string): boolean {
  return FOR_TESTS_ONLY.test(foldCase(path));
}

export function hasHintingFolder(path: string): boolean {
  return foldCase(posix.dirname(path))
    .split('/')
    .some((name) => HINT.test(name));
}

export function hasHintingName(path: string): boolean {
  return foldCase(posix.basename(path))
    .split(/[._-]/)
    .some((word) => HINT.test(word));
}

function hasTestName(path: string): boolean {
  return TEST_FOLDER.test(foldCase(path)) || TEST_NAME.test(foldCase(path));
}

export function mayHoldTests(path: string): boolean {
  return hasTestName(path) || MAYBE_TEST_NAME.test(foldCase(path));
}

export function isRunnerConfig(path: string): boolean {
  return RUNNER_CONFIG.test(foldCase(path));
}

/** `src`, `src/` and `src/**` all cover everything in `src`; `*.md` covers every folder, as it does in .gitignore. */
export function globMatcher(globs: readonly string[], { nocase = false } = {}): (path: string) => boolean {
  const cleaned = globs.map((glob) => glob.replace(/^\.?\/+|\/+$/g, '').replace(/^\.?$/, '**'));
  const patterns = cleaned.map((glob) => (/^\*[^/]*$/.test(glob) ? `**/${glob}` : glob));
  const matches = picomatch(
    patterns.flatMap((glob) => [glob, `${glob}/**`]),
    { dot: true, nocase, nonegate: true },
  );
  // A name such as app/[id] is meant as it is written.
  return (path) => matches(path) || cleaned.some((name) => `${path}/`.startsWith(`${name}/`));
}

export function foldCase(path: string): string {
  return path.normalize('NFC').toLowerCase();
}

export function withoutExtension(path: string): string {
  return path.replace(/\.([cm]?[jt]sx?|py)$/, '');
}

/** Matches a path that ends in one of the names. */
function anyName(...names: RegExp[]): RegExp {
  return new RegExp(`(^|/)(${names.map(({ source }) => source).join('|')})$`, 's');
}
