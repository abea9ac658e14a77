import * as z from 'zod';
import type { RunnerName } from '../../config/schema.ts';
import { LeashError } from '../../system/errors.ts';
import { findCall, shellQuote } from '../command-line.ts';
import { RUNNER_BY_NAME } from '../kinds/index.ts';
import type { Ecosystem, Folder } from './folder.ts';
import { expandScripts, runnerCall, withoutRunners } from './package-scripts.ts';
import { SECOND_CHOICES } from './precedence.ts';

const COMMANDS: Partial<Record<RunnerName, string>> = {
  vitest: 'vitest run',
  jest: 'jest',
  mocha: 'mocha',
  node: 'node --test',
  ava: 'ava',
  playwright: 'playwright test',
};
const RUNNERS = Object.keys(COMMANDS) as RunnerName[];
/** The dependency and the config file that show a runner. */
const SIGNS: [runner: RunnerName, dependency: string, config: string][] = [
  ['vitest', 'vitest', 'vitest.config.*'],
  ['jest', 'jest', 'jest.config.*'],
  ['mocha', 'mocha', '.mocharc*'],
  ['ava', 'ava', 'ava.config.*'],
  ['playwright', '@playwright/test', 'playwright.config.*'],
];
/** Where a project keeps its call of Playwright, if not in `test`. */
const END_TO_END_SCRIPTS = ['npm run test:e2e', 'npm run e2e'];
/** Tools that hand their arguments on to Jest. */
const JEST_WRAPPER = /\b(react-scripts|craco) test\b/;

const LOCKFILES = {
  pnpm: ['pnpm-lock.yaml'],
  yarn: ['yarn.lock'],
  bun: ['bun.lock', 'bun.lockb'],
  npm: ['package-lock.json', 'npm-shrinkwrap.json'],
};
type PackageManager = keyof typeof LOCKFILES;
const MANAGERS = Object.keys(LOCKFILES) as PackageManager[];

/** By lockfile format. pnpm refuses the format of another major, and from 11 on fails on unapproved build scripts. */
const PNPM_MAJORS: Record<string, string> = { '5.4': '7', '6.0': '8', '6.1': '8', '9.0': '10' };

const table = z.record(z.string(), z.unknown()).catch({});
const manifest = z.object({
  scripts: table.transform((all) => new Map(Object.entries(all).map(([name, text]) => [name, String(text)]))),
  dependencies: table,
  devDependencies: table,
  optionalDependencies: table,
  workspaces: z.unknown().optional(),
  packageManager: z.string().catch(''),
});
type PackageJson = z.output<typeof manifest>;

function manifestOf(folder: Folder): PackageJson {
  return folder.parse('package.json', (text) => manifest.parse(folder.has('package.json') ? JSON.parse(text) : {}));
}

export function scriptsOf(folder: Folder): ReadonlyMap<string, string> {
  return manifestOf(folder).scripts;
}

function dependenciesOf({ dependencies, devDependencies, optionalDependencies }: PackageJson): string[] {
  return Object.keys({ ...dependencies, ...devDependencies, ...optionalDependencies });
}

function isWorkspace(folder: Folder): boolean {
  return folder.has('pnpm-workspace.yaml') || manifestOf(folder).workspaces !== undefined;
}

/** Where dependencies are installed from: the package itself, or the workspace that it belongs to. */
function installRoot(folder: Folder): Folder {
  if (folder.has(...Object.values(LOCKFILES).flat())) return folder;
  const folders = folder.selfAndParents();
  return folders.find(isWorkspace) ?? folders.find((above) => above.has('package.json')) ?? folder;
}

function managersOf(installDir: Folder): PackageManager[] {
  const declared = MANAGERS.filter((name) => manifestOf(installDir).packageManager.startsWith(`${name}@`));
  if (declared.length > 0) return declared;
  const locked = MANAGERS.filter((name) => installDir.has(...LOCKFILES[name]));
  return locked.length > 0 ? locked : [installDir.has('pnpm-workspace.yaml') ? 'pnpm' : 'npm'];
}

function isModernYarn(installDir: Folder): boolean {
  if (managersOf(installDir)[0] !== 'yarn') return false;
  return installDir.has('.yarnrc.yml') || /^yarn@[2-9]/.test(manifestOf(installDir).packageManager);
}

/** The manager as `npm install` names it, at the version that the project pins or that its lockfile calls for. */
function releaseOf(installDir: Folder, manager: string): string {
  const pinned = new RegExp(`^${manager}@\\d[\\d.]*`).exec(manifestOf(installDir).packageManager)?.[0];
  if (pinned || manager !== 'pnpm') return pinned ?? manager;
  const major = PNPM_MAJORS[/^lockfileVersion: '?([\d.]+)/m.exec(installDir.text('pnpm-lock.yaml'))?.[1] ?? ''];
  return major ? `pnpm@${major}` : manager;
}

function installCommand(installDir: Folder, manager: PackageManager): string {
  const locked = installDir.has(...LOCKFILES[manager]);
  if (manager === 'npm') return `npm ${locked ? 'ci' : 'install --no-package-lock'} --no-audit --no-fund`;
  if (isModernYarn(installDir)) return `corepack yarn install ${locked ? '--immutable' : '--no-immutable'}`;
  const writeNoLockfile = manager === 'bun' ? '--no-save' : '--no-lockfile';
  return managerCall(installDir, manager, `install ${locked ? '--frozen-lockfile' : writeNoLockfile}`);
}

/** npm runs `prepublish` and `prepare` in an install. If they run the tests, a red test would break the set-up. */
function npmSetup(installDir: Folder): string[] {
  const install = installCommand(installDir, 'npm');
  const { scripts } = manifestOf(installDir);
  const hooks = ['prepublish', 'prepare'].filter((name) => scripts.has(name)).map((name) => `npm run ${name}`);
  const patterns = RUNNERS.flatMap((runner) => RUNNER_BY_NAME[runner].callPattern ?? []);
  const rest = withoutRunners(expandScripts(hooks.join(' && '), scripts), patterns);
  if (rest === null) return [install];
  // `npm rebuild` runs the dependencies' own install scripts.
  return [`${install} --ignore-scripts && npm rebuild`, ...(rest ? [`npx -c ${shellQuote(rest)}`] : [])];
}

/** A call of a package manager that also works on a machine that has only npm. */
export function managerCall(folder: Folder, manager: string, args: string): string {
  const installDir = installRoot(folder);
  if (manager === 'npm') return `npm ${args}`;
  if (manager === 'yarn' && isModernYarn(installDir)) return `corepack yarn ${args}`;
  return `if command -v ${manager} >/dev/null; then ${manager} ${args}; else npx --yes ${releaseOf(installDir, manager)} ${args}; fi`;
}

function callOf(line: string, folder: Folder, runner: RunnerName): string | null {
  const { callPattern } = RUNNER_BY_NAME[runner];
  const others = RUNNERS.filter((name) => name !== runner).flatMap((name) => RUNNER_BY_NAME[name].callPattern ?? []);
  return callPattern ? runnerCall(expandScripts(line, manifestOf(folder).scripts), callPattern, others) : null;
}

export function runnersCalledBy(line: string, folder: Folder): RunnerName[] {
  const script = expandScripts(line, manifestOf(folder).scripts);
  return RUNNERS.filter((runner) => {
    const { callPattern } = RUNNER_BY_NAME[runner];
    return callPattern && findCall(script, callPattern);
  });
}

/** For a project whose scripts do not show the runner's call. */
function usualCall(folder: Folder, runner: RunnerName): string {
  const script = manifestOf(folder).scripts.get('test');
  if (runner === 'jest' && JEST_WRAPPER.test(script ?? '')) return 'npm test';
  // The tool that starts Vitest may allow a file with no test, so Leash cannot call such a file a failure.
  if (runner === 'vitest' && script !== undefined) return `${COMMANDS.vitest} --passWithNoTests`;
  return COMMANDS[runner] ?? '';
}

/** The runners that a folder's dependencies and files show. */
function runnersBySigns(folder: Folder, command?: string): RunnerName[] {
  const found = manifestOf(folder);
  if (JEST_WRAPPER.test(found.scripts.get('test') ?? '')) return ['jest'];
  // As in `pnpm -r test` or `turbo run test`. Run from here, a runner would miss each package's own config.
  const delegates = command === undefined && isWorkspace(folder) && found.scripts.has('test');
  const dependencies = delegates ? [] : dependenciesOf(found);
  const configured = SIGNS.filter(
    ([, dependency, config]) => dependencies.includes(dependency) || folder.find(config).length > 0,
  ).map(([runner]) => runner);
  const isSettled = configured.some((runner) => !SECOND_CHOICES.includes(runner));
  if (isSettled || !folder.has('package.json') || isWorkspace(folder)) return configured;
  const samples = folder.find('**/*.test.{js,mjs,cjs,ts}', 'test/*.{js,mjs,cjs,ts}').slice(0, 20);
  return samples.some((file) => /['"]node:test['"]/.test(folder.text(file))) ? ['node'] : configured;
}

export const javascript: Ecosystem = {
  runners: RUNNERS,
  manifests: ['package.json'],

  detect(folder, command) {
    const called = runnersCalledBy(command ?? 'npm test', folder);
    // Unit tests count even where the `test` script starts only the end-to-end ones.
    const isOnlyEndToEnd = command === undefined && called.every((runner) => runner === 'playwright');
    return called.length > 0 && !isOnlyEndToEnd
      ? called
      : [...new Set([...called, ...runnersBySigns(folder, command)])];
  },

  defaults(folder, runner, command) {
    const { callPattern } = RUNNER_BY_NAME[runner];
    if (command !== undefined && (!callPattern || findCall(command, callPattern))) return { command };
    const lines =
      command === undefined ? ['npm test', ...(runner === 'playwright' ? END_TO_END_SCRIPTS : [])] : [command];
    const call =
      lines.map((line) => callOf(line, folder, runner)).find(Boolean) ?? command ?? usualCall(folder, runner);
    // Under Plug'n'Play there is no node_modules, and only Yarn can start the runner.
    const throughYarn = isModernYarn(installRoot(folder)) && /^(vitest|jest|mocha|ava|playwright|node)\b/.test(call);
    return { command: throughYarn ? `corepack yarn ${call}` : call };
  },

  toolchain(folder) {
    const installDir = installRoot(folder);
    const [packageManager = 'npm'] = managersOf(installDir);
    return { language: 'node', packageManager, release: releaseOf(installDir, packageManager) };
  },

  setup(folder) {
    const installDir = installRoot(folder);
    if (!isWorkspace(installDir) && dependenciesOf(manifestOf(installDir)).length === 0)
      return { dir: installDir.dir, commands: [] };
    const [manager = 'npm', ...others] = managersOf(installDir);
    if (others.length > 0) {
      throw new LeashError(
        `There are lockfiles of ${[manager, ...others].join(' and ')} in ${installDir.dir}. Set \`setup\` in the config, or \`packageManager\` in package.json.`,
      );
    }
    const commands = manager === 'npm' ? npmSetup(installDir) : [installCommand(installDir, manager)];
    return { dir: installDir.dir, commands };
  },
};
