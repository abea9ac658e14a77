// What a path is to the gate. Letter case never matters, because it does not on macOS and Windows.
import picomatch from 'picomatch';

/**
 * `locked`: no patch may change it. `harness`: it decides how tests run. `test`: a test, or what tests rely on.
 * `source`: the rest, which may still hold tests or test settings among other things.
 */
export type Role = 'locked' | 'installed' | 'harness' | 'test' | 'source';

export interface Landmarks {
  protect: readonly string[];
  /** Files in which the runner reported tests, less the source files that merely have tests inside. */
  testFiles: readonly string[];
  /** What runner configs and test commands load, each without its extension. */
  named: readonly string[];
}

const LOCKED = /^\.github(\/|$)|(^|\/)(\.claude(\/|$)|claude(\.local)?\.md$|\.mcp\.json$)/;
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
  /(^|\/)(tests?|__tests?__|test[_-]?(data|utils?|helpers?|support|fixtures)|(__)?fixtures(__)?|__snapshots__|__mocks__)\//;
// Also the names of ordinary folders, so they count only where the runner found tests.
const MAYBE_TEST_FOLDER = /^(?!(.*\/)?src\/)(.*?\/)??(t|specs?|e2e)\//;
const TEST_NAME = anyName(
  /[^/]+\.(test|spec|test-d|e2e)\.[^/]+|[^/]+_test\.go|[^/]+_spec\.rb|([^/]+_)?tests\.rs/,
  /[^/]+\.(snap|snapshot|ambr|golden)|\.env\.test[\w.]*/,
  /([^/]*[._-])?test(ing)?[._-]?(utils?|helpers?|support|data|fixtures?)\.\w+/,
);
// Such as ab-test.js or test_plan.py: the runner's report decides, if there is one.
const MAYBE_TEST_NAME = anyName(/(tests?|test[_-][^/]+|[^/]+[_-]test)\.([cm]?[jt]sx?|py|rb)/);

export function roleFinder({ protect, testFiles, named }: Landmarks): (path: string) => Role {
  const isProtected = globMatcher(protect, { nocase: true });
  const reported = new Set(testFiles.map(folded));
  const folders = [...new Set([...reported].flatMap((file) => MAYBE_TEST_FOLDER.exec(file)?.[0] ?? []))];
  const loaded = new Set(named.map(folded));
  return (original) => {
    const path = folded(original);
    if (LOCKED.test(path) || isProtected(original)) return 'locked';
    if (reported.has(path)) return 'test';
    const isTest = hasTestName(path) || folders.some((folder) => path.startsWith(folder));
    if (INSTALLED.test(path)) return 'installed';
    if (RUNNER_CONFIG.test(path) || SET_UP.test(path) || SHADOWS_RUNNER.test(path)) return 'harness';
    if (loaded.has(stem(path)) || loaded.has(path)) return 'harness';
    return isTest || (reported.size === 0 && MAYBE_TEST_NAME.test(path)) ? 'test' : 'source';
  };
}

function hasTestName(path: string): boolean {
  return TEST_FOLDER.test(folded(path)) || TEST_NAME.test(folded(path));
}

export function mayHoldTests(path: string): boolean {
  return hasTestName(path) || MAYBE_TEST_NAME.test(folded(path));
}

export function isRunnerConfig(path: string): boolean {
  return RUNNER_CONFIG.test(folded(path));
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

export function folded(path: string): string {
  return path.normalize('NFC').toLowerCase();
}

export function stem(path: string): string {
  return path.replace(/\.([cm]?[jt]sx?|py)$/, '');
}

/** Matches a path that ends in one of the names. */
function anyName(...names: RegExp[]): RegExp {
  return new RegExp(`(^|/)(${names.map(({ source }) => source).join('|')})$`, 's');
}
