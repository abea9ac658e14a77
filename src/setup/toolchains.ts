// The steps that put a project's languages on the runner. None saves a cache, which the agent's code could poison.
import { posix } from 'node:path';
import { Folder } from '../runners/detect/folder.ts';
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

const MANAGERS: Partial<Record<Toolchain['packageManager'], Lines>> = {
  bun: uses('oven-sh/setup-bun', ['no-cache: true']),
  // For a project with no dependencies, whose set-up installs nothing.
  pip: item(['run: python -m pip install pytest']),
  uv: uses('astral-sh/setup-uv', ['enable-cache: false', 'ignore-empty-workdir: true']),
  poetry: item(['run: pipx install poetry']),
};

/** Of several suites in one language, the first decides its version. */
export function toolchainSteps(root: string, suites: readonly Suite[]): ToolchainSteps {
  const needed = suites.flatMap(({ dir, toolchain }) => (toolchain ? [{ dir, ...toolchain }] : []));
  const languages = firstOfEach(needed, ({ language }) => language).map(({ dir, language }) =>
    install(language, new Folder(root, dir)),
  );
  const managers = firstOfEach(needed, ({ packageManager }) => packageManager).map((toolchain) =>
    toolchain.packageManager === 'pnpm'
      ? item([`run: npm install --global ${toolchain.release}`])
      : MANAGERS[toolchain.packageManager],
  );
  return {
    steps: [languages, managers],
    readFiles: flatten(languages).some((line) => line.includes('-version-file:')),
  };
}

function install(language: Toolchain['language'], folder: Folder): Lines {
  switch (language) {
    case 'node':
      return uses('actions/setup-node', [version(language, folder), 'package-manager-cache: false']);
    case 'python':
      return uses('actions/setup-python', [version(language, folder)]);
    case 'go':
      return uses('actions/setup-go', [version(language, folder), 'cache: false']);
    case 'java':
      return uses('actions/setup-java', [version(language, folder), 'distribution: temurin']);
    case 'rust':
      return ["# Rust needs no step: GitHub's runners have rustup."];
  }
}

function version(language: keyof typeof VERSIONS, folder: Folder): string {
  const { files, fallback } = VERSIONS[language];
  const [file] = folder
    .selfAndParents()
    .flatMap((level) => files.filter((name) => level.has(name)).map((name) => posix.join(level.dir, name)));
  return file ? `${language}-version-file: ${quoted(file)}` : `${language}-version: ${quoted(fallback)}`;
}
