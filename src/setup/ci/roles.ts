// What a call in a CI job is for. The first pattern that matches decides.
import { type Command, withInner } from './commands.ts';
import type { Call } from './shell.ts';
import { lineOf, unwrap } from './wrappers.ts';

const MANAGER = '(npm|pnpm|yarn|bun)';
/** What runs a task by its name, up to that name. */
const TASK = `(${MANAGER}|make|just|task|turbo|nx|lerna|hatch|node --run)( \\S+)*? `;
const LINTERS =
  'editorconfig-checker|eslint|biome|oxlint|oxfmt|prettier|dprint|xo|standard|tsd|tstyche|attw|publint|knip|stylelint|markdownlint\\S*|commitlint|cspell|codespell|size-limit|manypkg|flow|ruff|flake8|black|isort|mypy|pyright|pylint|pre-commit|golangci-lint|staticcheck|govulncheck|gofmt|goimports|shellcheck|sphinx-build|mkdocs|typedoc';
const CHECK_NAMES =
  '\\w*lint\\w*|format|fmt|prettier|style|type-?checks?|types?|typings?|typescript|tsd|check|vet|clippy|audit|size|spell\\w*|docs?|bench\\w*|knip';

const PATTERNS = {
  /** Tells a person something, or does nothing. */
  prints: [
    '(echo|printf|ls|cat|pwd|env|printenv|date|uname|which|command|type|true|:|\\[|test|tree|df|free|nproc|whoami|exit|tee|grep|head|tail|sleep)( |$)',
    '\\S+ (-v|-V|--version|version|--help|--info)$',
    `(go env(?! -w)|(${MANAGER}|pip3?|uv pip) (ls|list|why|freeze|show|config (get|list))|git (status|log|diff|show|rev-parse)|rustup show|rustc -\\w+$)`,
  ],
  publishes: [
    '(?!(\\S+ )*prisma |rm |mkdir |cp )(\\S+ )*(\\S*[/:])?(publish|deploy|release|upload|push)([:._-]\\S*)?( |$)',
    '(\\S+ )?(semantic-release|goreleaser|gh-pages|vercel|netlify|wrangler|firebase|twine|codecov|coveralls|pkg-pr-new)( |$)',
    '(gh|aws|gcloud|az|kubectl|helm|terraform|fly|flyctl|ssh|scp)( |$)',
  ],
  /** Changes the machine in a way that suits a runner, and needs no checkout. */
  preparesRunner: [
    '(sudo (-\\S+ |\\w+=\\S+ )*)?(apt|apt-get|add-apt-repository|locale-gen|update-locale|timedatectl|sysctl|systemctl|service) ',
    '(sudo )?npm (?=.*(-g|--global)\\b)(-\\S+ )*(i|install) ',
    '(yarn global add|pipx install|uv tool install|cargo install|go install \\S+@|rustup (component|target) add|corepack enable)',
    'git config --global (user\\.|init\\.|protocol\\.)',
    '(psql|createdb|createuser|mysql|mysqladmin|redis-cli|mongosh)( |$)',
  ],
  changesMachine: [
    '(\\S+ )*sudo ',
    '(su|brew|snap|conda|mamba|nvm|rustup|corepack|pipx|gem|chown|kill|pkill|killall|crontab)( |$)',
    `(${MANAGER}|pip3?|poetry) (config|set|link|login|cache|self)( |$)`,
    `(${MANAGER}|git) .*(-g|--global|--system)( |$)`,
    '(go (install|env -w|clean)|make install$|python[\\d.]* setup.py (install|develop))',
  ],
  startsContainers: ['(docker|docker-compose|podman)( |$)'],
  downloads: ['(curl|wget|git clone|wait-on|wait-for\\S*)( |$)'],
  installsBrowsers: [`(${MANAGER} )?playwright install`],
  fetchesFromGit: ['git (submodule|lfs|fetch)( |$)'],
  installs: [
    `${MANAGER}( (--prefix|--dir|--cwd|-C) \\S+)? (ci|i|install|clean-install)( (--prefix|--filter|--cwd|--dir|--network-timeout|--cache) \\S+| -\\S+)*$`,
    'yarn( -\\S+)*$',
    '(\\S*/)?(uv )?pip3? install ',
    '(uv (sync|venv|python)|(poetry|pipenv|pdm) (install|sync)|python[\\d.]* -m venv|virtualenv|(source|\\.) \\S*activate)',
    '(go mod download|go get( -\\S+)* \\./\\.\\.\\.|go get( -\\S+)* \\.$|cargo fetch)',
  ],
  setsVariables: ['(source|\\.|eval) '],
  editsFiles: [
    `(${MANAGER}|uv|poetry|cargo|pip3?)( -\\S+)* (add|i|install|remove|rm|uninstall|up|update|upgrade|dedupe|pkg|version|lock|generate-lockfile)( |$)(?!.*--no-save)`,
    '(go (get|mod (tidy|edit))|(sed|perl) (\\S+ )*-\\w*i|patch |git (?!config))',
  ],
  checks: [
    `(${MANAGER} (run )?)?(${LINTERS})( |$)`,
    '(vue-)?tsc .*--noEmit',
    `(?!.*\\b(build|compile|generate)\\b)${TASK}(test[:_-])?(${CHECK_NAMES})([:_-]\\S*)?( |$)`,
    `(tox|nox) .*-[es] ?(${CHECK_NAMES})`,
    '(go (vet|fmt|mod verify)|cargo (\\+\\S+ )?(fmt|clippy|check|doc|audit|deny)|coverage |python[\\d.]* -m build|(uv|poetry) (build|check)|npm pack)',
  ],
  /** Leash's run of the tests does the same, and reports a compile error as a failure that can be fixed. */
  compiles: [
    '(go build(?!.* -o)|cargo (\\+\\S+ )?build|cargo test .*--no-run|\\S*mvnw? (?!.*\\btest\\b).*(compile|-DskipTests))',
  ],
  /** Runs tests in a way that does not show the runner's own call. */
  runsTests: [
    `(?!.*\\b(build|compile|prepare|setup|generate)\\b)${TASK}\\S{0,2}tests?([:_-]\\S*)?( |$)`,
    '(tox|nox|gotestsum|richgo test|cargo (nextest|llvm-cov|tarpaulin)|python[\\d.]* (-m unittest|\\S+ test))( |$)',
    '\\S*(mvnw?|gradlew?) .*\\b(test|verify|package|install|check|build)\\b',
    '(react-scripts|craco|ng|deno) test',
    '(tape?|borp|uvu|karma|jasmine|qunit|lab|cypress run|wtr|web-test-runner)( |$)',
    '\\S*pytest( |$)',
  ],
};

/** A call with no role may build something that the tests need. */
export type Role = keyof typeof PATTERNS | 'other';

const RULES = Object.entries(PATTERNS).map(([role, patterns]) => ({
  role: role as Role,
  pattern: new RegExp(`^(?:${patterns.join('|')})`),
}));
/** No program is told apart by what comes later than this. */
const MAX_CHARS = 500;

export function roleOf(call: Call): Role {
  const line = lineOf(unwrap(call)).slice(0, MAX_CHARS);
  return line === '' ? 'prints' : (RULES.find(({ pattern }) => pattern.test(line))?.role ?? 'other');
}

/** The roles of a command's calls. One that only starts a script of the repository has that script's roles. */
export function rolesOf(command: Command): Set<Role> {
  const roles = withInner(command).flatMap(({ calls, inner, writes }) => {
    const own = calls.map(roleOf).filter((role) => role !== 'other' || inner.length === 0);
    const makesFile = own.every((role) => role === 'prints') && writes.some((file) => !/^\/dev\/|GITHUB_/.test(file));
    return makesFile ? ['other' as const] : own;
  });
  return new Set(roles);
}
