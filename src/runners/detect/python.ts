import { parse } from 'smol-toml';
import * as z from 'zod';
import { shellQuote } from '../command-line.ts';
import type { Ecosystem, Folder } from './folder.ts';

const MANIFESTS = [
  'pyproject.toml',
  'setup.py',
  'setup.cfg',
  'pytest.ini',
  'tox.ini',
  'conftest.py',
  'requirements.txt',
];
const TEST_FILES = ['**/test_*.py', '**/*_test.py'];
const FOR_TESTS = ['test', 'tests', 'testing', 'dev'];

const groups = z.record(z.string(), z.array(z.unknown())).catch({});
const pyproject = z.object({
  project: z
    .object({ dependencies: z.array(z.string()).catch([]), 'optional-dependencies': groups })
    .catch({ dependencies: [], 'optional-dependencies': {} }),
  'dependency-groups': groups,
});

function pyprojectOf(folder: Folder): z.output<typeof pyproject> {
  return folder.parse('pyproject.toml', (text) => pyproject.parse(parse(text)));
}

function managerOf(folder: Folder): 'uv' | 'poetry' | 'pip' {
  if (folder.has('uv.lock')) return 'uv';
  return folder.has('poetry.lock') ? 'poetry' : 'pip';
}

/** The names for tests among `available`. Groups for development are large, so they are the last resort. */
function forTests(available: string[]): string[] {
  return FOR_TESTS.filter((name) => available.includes(name)).slice(0, 1);
}

function requirementFiles(folder: Folder): string[] {
  const patterns = (kind: string): string[] => [`requirements{-,_,/}${kind}.txt`, `${kind}{-,_,/}requirements.txt`];
  const extra = FOR_TESTS.map((kind) => folder.find(...patterns(kind))).find((files) => files.length > 0) ?? [];
  return [...folder.find('requirements.txt'), ...extra].filter((file) => /^\s*[^#\s]/m.test(folder.text(file)));
}

/** What to hand to `pip install`. Empty if the project depends on nothing. */
function pipArguments(folder: Folder): string[] {
  const { project, 'dependency-groups': grouped } = pyprojectOf(folder);
  const legacy = [folder.text('setup.py'), folder.text('setup.cfg')];
  const declared = legacy.flatMap((text) => text.split('extras_require').slice(1)).join('\n');
  const legacyExtras = FOR_TESTS.filter((name) => new RegExp(`['"]${name}['"]\\s*:|^${name}\\s*=`, 'm').test(declared));
  const extras = forTests([...Object.keys(project['optional-dependencies']), ...legacyExtras]);
  const depends =
    project.dependencies.length > 0 ||
    /install_requires\s*=(?!\s*\[\s*\])/.test(legacy.join('\n')) ||
    folder.text('pyproject.toml').includes('[tool.poetry.dependencies]');
  const files = requirementFiles(folder).flatMap((file) => ['-r', file]);
  const group = forTests(Object.keys(grouped)).flatMap((name) => grouped[name] ?? []);
  const wanted = [...files, ...group.filter((item) => typeof item === 'string')];
  if (extras.length > 0) return [...wanted, '-e', `.[${extras}]`];
  return depends ? [...wanted, '-e', '.'] : wanted;
}

/** Each installs into `.venv` in the checkout, whatever environment is active. */
function installCommands(folder: Folder): string[] {
  const manager = managerOf(folder);
  const extras = forTests(Object.keys(pyprojectOf(folder).project['optional-dependencies']));
  if (manager === 'uv') {
    const group = forTests(Object.keys(pyprojectOf(folder)['dependency-groups']));
    const flags = [...extras.map((name) => `--extra ${name}`), ...group.map((name) => `--group ${name}`)];
    return [['UV_PROJECT_ENVIRONMENT=.venv uv sync --frozen', ...flags].join(' ')];
  }
  if (manager === 'poetry') {
    const install = ['poetry install --no-interaction', ...extras.map((name) => `--extras ${name}`)].join(' ');
    return [`python3 -m venv .venv && . .venv/bin/activate && ${install}`];
  }
  const wanted = pipArguments(folder).map(shellQuote).join(' ');
  // What the machine already has need not be fetched again. pip leaves it alone, and writes only to `.venv`.
  return wanted
    ? [`python3 -m venv --system-site-packages .venv && .venv/bin/python -m pip install --quiet pytest ${wanted}`]
    : [];
}

export const python: Ecosystem = {
  runners: ['pytest'],
  manifests: MANIFESTS,

  detect(folder) {
    // Without a manifest, only tests near the top count: deeper ones belong to a project in a subfolder.
    const patterns = folder.has(...MANIFESTS) ? TEST_FILES : ['{,test/,tests/}{test_*,*_test}.py'];
    const configured = folder.has('pytest.ini') || folder.text('pyproject.toml').includes('[tool.pytest');
    return configured || folder.find(...patterns).length > 0 ? ['pytest'] : [];
  },

  defaults: (folder, _runner, command) => ({
    // In a person's own checkout, Poetry keeps the environment where only it can find it.
    command: command ?? (managerOf(folder) === 'poetry' ? 'poetry run pytest' : 'pytest'),
  }),
  toolchain: (folder) => ({ language: 'python', packageManager: managerOf(folder) }),
  setup: (folder) => ({ dir: folder.dir, commands: installCommands(folder) }),
};
