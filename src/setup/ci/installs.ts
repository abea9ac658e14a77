// CI's installs, in a form that is safe in any checkout: no lockfile is rewritten, and Python gets its own `.venv`.
import { shellQuote } from '../../runners/command-line.ts';
import type { Folder } from '../../runners/detect/folder.ts';
import { javascript, managerCall } from '../../runners/detect/javascript.ts';
import { python } from '../../runners/detect/python.ts';
import { LeashError } from '../../system/errors.ts';
import type { Call } from './shell.ts';

export interface Install {
  dir: string;
  command: string;
  /** The detected commands that it makes unnecessary. */
  replaces: string[];
}

/** Options that change what gets installed, or whether the install succeeds. */
const KEPT_OPTIONS = /^--(legacy-peer-deps|force|ignore-scripts|ignore-engines|include=\w+|shamefully-hoist)$/;
const NOT_FOR_TESTS =
  /^['"]?(pip|setuptools|wheel|build|twine|tox\S*|nox|uv|poetry|pipenv|hatch|virtualenv|flake8\S*|ruff|black|isort|mypy|pylint|pre-commit|codecov|coveralls|pytest)['"]?$/;
const NOT_FOR_A_VENV = /^(-U|-q+|--(upgrade|user|system|quiet|break-system-packages|no-cache-dir))$/;
const LOCKFILES = ['package-lock.json', 'pnpm-lock.yaml', 'yarn.lock', 'bun.lock'];
const VENV = 'python3 -m venv --system-site-packages .venv';

/** Null if detection's own install does as well. */
export function installOf({ words, typed }: Call, folder: Folder): Install | null {
  const [program = '', ...args] = typed;
  if (/^(npm|pnpm|yarn|bun)$/.test(program)) return packages(folder, program, args);
  const detected = python.setup(folder).commands;
  const { packageManager } = python.toolchain(folder);
  const line = typed.join(' ');
  if (line.startsWith('uv sync') && packageManager === 'uv' && !/--(python|no-dev|only-group)|-p /.test(line)) {
    const frozen = /--(frozen|locked)/.test(line) ? '' : ' --frozen';
    return { dir: folder.dir, command: `UV_PROJECT_ENVIRONMENT=.venv ${line}${frozen}`, replaces: detected };
  }
  if (line.startsWith('poetry install') && packageManager === 'poetry') {
    return { dir: folder.dir, command: `python3 -m venv .venv && . .venv/bin/activate && ${line}`, replaces: detected };
  }
  if (!/\bpip3? install /.test(words.join(' ')) || packageManager !== 'pip') return null;
  const wanted = typed
    .slice(words.indexOf('install') + 1)
    .filter((word) => !NOT_FOR_TESTS.test(word) && !NOT_FOR_A_VENV.test(word))
    // A copy of the project would hide a patch from the tests.
    .flatMap((word, at, all) =>
      /^['"]?\.(\[|['"]?$)/.test(word) && !/^(-e|--editable)$/.test(all[at - 1] ?? '') ? ['-e', word] : word,
    );
  const isCovered = wanted.every((word) =>
    detected.some((command) => command.split(' ').includes(shellQuote(word.replaceAll(/['"]/g, '')))),
  );
  if (isCovered || wanted.every((word) => word.startsWith('-'))) return null;
  if (wanted.some((word) => /\.whl|^dist\/|^--(target|prefix|root)\b|^-t$/.test(word))) return null;
  const command = `${VENV} && .venv/bin/python -m pip install --quiet pytest ${wanted.join(' ')}`;
  return { dir: folder.dir, command, replaces: detected.filter((line) => command.startsWith(`${line} `)) };
}

/** Browsers go outside the checkout, so the runner installs them: those of the version in the project's lockfile. */
export function browserInstall(text: string, folder: Folder): string {
  const lockfiles = folder.selfAndParents().flatMap((level) => LOCKFILES.map((name) => level.text(name)));
  const [, version] = /playwright-core(?:-|@|@npm:)(\d+\.\d+\.\d+)/.exec(lockfiles.join('\n')) ?? [];
  return `npx --yes playwright${version ? `@${version}` : ''} ${text.slice(text.indexOf('playwright install')).replace('playwright ', '')}`;
}

function packages(folder: Folder, manager: string, args: string[]): Install | null {
  if (!folder.has('package.json')) return null;
  const options = args.filter((word) => KEPT_OPTIONS.test(word));
  try {
    const { dir, commands } = javascript.setup(folder);
    const [detected] = commands;
    if (detected === undefined) return null;
    const isSameManager = javascript.toolchain(folder).packageManager === manager && !detected.startsWith('corepack');
    const command = detected.replaceAll(/ (ci|install)\b/g, ['$&', ...(isSameManager ? options : [])].join(' '));
    // Where CI runs no script in its install, detection need not run a part of them.
    return options.includes('--ignore-scripts')
      ? { dir, command: command.replace(' --ignore-scripts && npm rebuild', ''), replaces: commands }
      : { dir, command, replaces: [detected] };
  } catch (error) {
    // Detection cannot choose between several lockfiles, and CI has chosen.
    if (!(error instanceof LeashError)) throw error;
    const install = manager === 'npm' ? 'ci' : 'install --frozen-lockfile';
    return { dir: folder.dir, command: managerCall(folder, manager, [install, ...options].join(' ')), replaces: [] };
  }
}
