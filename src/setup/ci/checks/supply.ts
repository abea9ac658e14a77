// Whether a program is there after Leash's set-up. A check whose tool is missing would be a failure that CI does not have.
import { shellQuote } from '../../../runners/command-line.ts';
import { Folder } from '../../../runners/detect/folder.ts';
import { javascript } from '../../../runners/detect/javascript.ts';
import { python } from '../../../runners/detect/python.ts';
import type { Project } from '../../../runners/project.ts';
import type { Command } from '../commands.ts';
import type { CiSettings } from '../reading.ts';
import type { Call } from '../shell.ts';
import { installsPackage, uvSelections } from './python-packages.ts';
import { plainLine } from './tools.ts';

/** What the config gives a check without any addition. */
export interface Provided extends Project {
  root: string;
  toolchains: CiSettings['toolchains'];
  env: Record<string, string>;
}

/** What a job has done by the time that it reaches a command. */
export interface JobSoFar {
  installs: Command[];
  toolchains: CiSettings['toolchains'];
  /** The actions and commands that Leash's set-up lacks, which may have brought a program. Null outside CI. */
  extras: string[] | null;
}

/** What has to be added to the config for the program, or why it cannot be had. */
export type Supply = { setup?: string; runnerSetup?: string } | { why: string };

const ON_ANY_MACHINE = /^(sh|bash|make|git|rm|cp|mv|mkdir|touch|chmod|find|diff|sed|node|npm|python3)$/;
/** Where the package is not named as its program is. */
const PACKAGES: Record<string, string> = {
  tsc: 'typescript',
  tsgo: '@typescript/native-preview',
  attw: '@arethetypeswrong/cli',
  eslint: 'eslint|neostandard',
  'run-s': 'npm-run-all',
  'run-p': 'npm-run-all',
};
const COMPONENTS: Record<string, string> = { fmt: 'rustfmt', clippy: 'clippy' };

export function supplyOf(call: Call, { dir, source }: Command, provided: Provided, job: JobSoFar): Supply {
  const folder = new Folder(provided.root, dir);
  const line = plainLine(call);
  const [program = '', second = '', third = ''] = line.split(' ');
  const module = program === 'python3' && second === '-m' ? third : program;
  const needed = module === 'pytest' && line.includes(' --cov') ? 'pytest-cov' : module;
  const missing = { why: `Nothing in Leash's set-up installs ${needed}.` };
  if (/^(go|gofmt)$/.test(program)) return hasLanguage(provided, 'go') ? {} : missing;
  if (program === 'cargo') return hasLanguage(provided, 'rust') ? cargoSupply(line, provided, job) : missing;

  const { dir: installDir, commands } = javascript.setup(folder);
  const isInstalled = linesFor(installDir, provided.setup).some((each) => /\b(npm|pnpm|yarn|bun) (ci|i)/.test(each));
  if (source === 'package.json' && commands.length > 0 && !isInstalled) {
    return { why: `Leash's set-up does not install the packages of ${installDir === '.' ? 'the root' : installDir}.` };
  }
  if (ON_ANY_MACHINE.test(module) || (program.includes('/') && folder.has(program))) return {};
  if (isInstalled) {
    // A package script that works in CI after the install alone gets its programs from that install.
    const isFromInstall = job.extras?.every(
      (extra) => !extra.includes(PACKAGES[program] ?? program) && !extra.includes(program),
    );
    const isShownByCi = source === 'package.json' && isFromInstall && !/^(npx|bunx)$/.test(call.words[0] ?? '');
    if (isShownByCi || /^(pnpm|yarn|bun)$/.test(program) || dependsOn(folder, program)) return {};
  }
  return (hasLanguage(provided, 'python') && pythonSupply(needed, folder, provided, job)) || missing;
}

function hasLanguage({ suites, toolchains }: Provided, language: 'go' | 'rust' | 'python'): boolean {
  return language in toolchains || suites.some(({ toolchain }) => toolchain?.language === language);
}

function linesFor(dir: string, setup: readonly string[]): string[] {
  return setup.filter((line) => (dir === '.' ? !line.startsWith('cd ') : line.startsWith(`cd ${shellQuote(dir)} `)));
}

/** A shared config or a plugin, such as `eslint-config-x`, brings its tool as a peer. */
function dependsOn(folder: Folder, program: string): boolean {
  const name = Object.hasOwn(PACKAGES, program) ? PACKAGES[program] : program.replaceAll(/[^\w-]/g, '.');
  const pattern = new RegExp(`^(@[\\w-]+/)?(${name})($|2$|-(cli|bin|config|plugin))`);
  return folder.selfAndParents().some((level) => {
    const { dependencies, devDependencies } = level.parse('package.json', (text) => JSON.parse(text || '{}'));
    return Object.keys({ ...dependencies, ...devDependencies }).some((each) => pattern.test(each));
  });
}

/** What rustfmt and clippy report depends on their release. */
function cargoSupply(line: string, { toolchains }: Provided, job: JobSoFar): Supply {
  const [, wanted = job.toolchains.rust, subcommand = ''] = /^cargo (?:\+(\S+) )?(\S*)/.exec(line) ?? [];
  const own = toolchains.rust ?? 'stable';
  if (wanted !== undefined && wanted !== own) return { why: `CI runs it with Rust ${wanted}, and Leash has ${own}.` };
  if (Object.hasOwn(COMPONENTS, subcommand)) return { runnerSetup: `rustup component add ${COMPONENTS[subcommand]}` };
  const isBuiltIn = /^(build|check|doc)$/.test(subcommand) && !line.includes('--target');
  return isBuiltIn ? {} : { why: "Leash's set-up does not install what this call of cargo needs." };
}

/** Where the set-up lacks a tool, the install that gives it to CI is added, so that the version is the same. */
function pythonSupply(name: string, start: Folder, { setup }: Provided, job: JobSoFar): Supply | null {
  const folders = start.selfAndParents();
  const has = (lines: string[], folder: Folder): string | undefined =>
    lines.find((line) => installsPackage(line, name, folder));
  if (folders.some((folder) => has(linesFor(folder.dir, setup), folder))) return {};
  for (const folder of folders) {
    const { packageManager } = python.toolchain(folder);
    const inCi = job.installs.flatMap(({ call, dir, reads }) =>
      call && dir === folder.dir && reads.length === 0 ? pipInstall(call) : [],
    );
    const byUv = (): string[] =>
      uvSelections(folder).map((option) => `UV_PROJECT_ENVIRONMENT=.venv uv sync --frozen --inexact ${option}`);
    const line = has(packageManager === 'uv' ? byUv() : inCi, folder);
    if (line) return { setup: folder.dir === '.' ? line : `cd ${shellQuote(folder.dir)} && ${line}` };
  }
  return null;
}

function pipInstall(call: Call): string[] {
  const [, args] = /\bpip3? install (.*)/.exec(plainLine(call)) ?? [];
  if (args === undefined || /[$`]|\.whl|--(target|prefix|root)\b/.test(args)) return [];
  const wanted = ` ${args}`
    .replaceAll(/ (-U|-q+|--(upgrade|user|system|quiet|break-system-packages)|pip)(?= |$)/g, '')
    // A copy of the project would hide a patch from the tests.
    .replace(/(?<!-e|--editable) (?=['"]?\.(\[|['"]?( |$)))/, ' -e ');
  return [`python3 -m venv --system-site-packages .venv && .venv/bin/python -m pip install --quiet${wanted}`];
}
