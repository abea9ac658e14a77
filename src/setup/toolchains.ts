// The steps that put a project's languages on the runner. None saves a cache, which the agent's code could poison.
import { posix } from 'node:path';
import type { Config } from '../config/config.ts';
import { shellQuote } from '../runners/command-line.ts';
import { Folder } from '../runners/detect/folder.ts';
import { isSupportedGo } from '../runners/kinds/go-version.ts';
import type { Suite, Toolchain } from '../runners/project.ts';
import { firstOfEach } from '../system/groups.ts';
import { flatten, item, type Lines, quoted, uses } from './steps.ts';

export interface ToolchainSteps {
  steps: Lines;
  /** Whether a step takes its version from a file, and so needs a checkout. */
  readFiles: boolean;
}

/** The files that may name a version, and the version for a project that has none. */
const VERSIONS = {
  node: { files: ['.nvmrc', '.node-version'], fallback: '24' },
  python: { files: ['.python-version'], fallback: '3.13' },
  go: { files: ['go.mod'], fallback: 'stable' },
  java: { files: ['.java-version'], fallback: '21' },
};

type Versions = Config['toolchains'];

const LANGUAGES = ['node', 'python', 'go', 'rust', 'java'] as const;

const MANAGERS: Partial<Record<Toolchain['packageManager'], Lines>> = {
  // For a project with no dependencies, whose set-up installs nothing.
  pip: item(['run: python -m pip install pytest']),
  uv: uses('astral-sh/setup-uv', ['enable-cache: false', 'ignore-empty-workdir: true']),
  poetry: item(['run: pipx install poetry']),
};

/** Where `versions` names none, the first suite in a language decides its version. */
export function toolchainSteps(root: string, suites: readonly Suite[], versions: Versions): ToolchainSteps {
  const needed = suites.flatMap(({ dir, toolchain }) => (toolchain ? [{ dir, ...toolchain }] : []));
  // A build may need a language that no suite is written in.
  const named = LANGUAGES.filter((language) => versions[language]).map((language) => ({ dir: '.', language }));
  const languages = firstOfEach([...needed, ...named], ({ language }) => language).map(({ dir, language }) =>
    install(language, new Folder(root, dir), versions[language]),
  );
  const managers = firstOfEach(needed, ({ packageManager }) => packageManager).map((toolchain) =>
    installManager(toolchain, versions),
  );
  return {
    steps: [languages, managers],
    readFiles: flatten(languages).some((line) => line.includes('-version-file:')),
  };
}

function installManager(toolchain: Toolchain, { pnpm, bun }: Versions): Lines | undefined {
  switch (toolchain.packageManager) {
    case 'pnpm':
      return item([`run: npm install --global ${shellQuote(pnpm ? `pnpm@${pnpm}` : toolchain.release)}`]);
    case 'bun':
      return uses('oven-sh/setup-bun', [bun && `bun-version: ${quoted(bun)}`, 'no-cache: true']);
    default:
      return MANAGERS[toolchain.packageManager];
  }
}

function install(language: Toolchain['language'], folder: Folder, wanted?: string): Lines {
  switch (language) {
    case 'node':
      return uses('actions/setup-node', [version(language, folder, wanted), 'package-manager-cache: false']);
    case 'python':
      return uses('actions/setup-python', [version(language, folder, wanted)]);
    case 'go':
      return uses('actions/setup-go', [version(language, folder, wanted), 'cache: false']);
    case 'java':
      return uses('actions/setup-java', [version(language, folder, wanted), 'distribution: temurin']);
    case 'rust':
      return wanted
        ? item([`run: rustup default ${shellQuote(wanted)}`])
        : ["# Rust needs no step: GitHub's runners have rustup."];
  }
}

function version(language: keyof typeof VERSIONS, folder: Folder, wanted?: string): string {
  if (wanted) return `${language}-version: ${quoted(wanted)}`;
  const { files, fallback } = VERSIONS[language];
  const [file] = folder
    .selfAndParents()
    .flatMap((level) => files.filter((name) => level.has(name)).map((name) => posix.join(level.dir, name)));
  return file && (language !== 'go' || namesSupportedGo(folder))
    ? `${language}-version-file: ${quoted(file)}`
    : `${language}-version: ${quoted(fallback)}`;
}

/** The directive is only the oldest Go that a module accepts, and may be older than Leash does. */
function namesSupportedGo(folder: Folder): boolean {
  const module = folder.selfAndParents().find((level) => level.has('go.mod'));
  return isSupportedGo(/^go\s+(\S+)/m.exec(module?.text('go.mod') ?? '')?.[1] ?? '');
}
