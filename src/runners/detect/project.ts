import { dirname, normalize } from 'node:path';
import { parse as shellWords } from 'shell-quote';
import type { Config } from '../../config/config.ts';
import { MINUTE } from '../../config/duration.ts';
import { RUNNERS, type RunnerName, type SuiteEntry } from '../../config/schema.ts';
import { LeashError } from '../../system/errors.ts';
import { findCall, shellQuote } from '../command-line.ts';
import { RUNNER_BY_NAME } from '../kinds/index.ts';
import type { Suite } from '../suite.ts';
import { golang, maven, rust } from './compiled.ts';
import { type Ecosystem, Folder } from './folder.ts';
import { javascript, runnersCalledBy } from './javascript.ts';
import { preferred } from './precedence.ts';
import { python } from './python.ts';

/** Detected once, on the base commit, and then used in every checkout: a patch cannot change how it is tested. */
export interface Project {
  /** Shell command lines, run from the repository's root. */
  setup: string[];
  suites: Suite[];
}

interface DetectedSuite {
  entry: SuiteEntry;
  folder: Folder;
  runner: RunnerName;
}

const ECOSYSTEMS = [javascript, python, golang, rust, maven];
const DEFAULT_TIMEOUT_MS = 10 * MINUTE;
const SIDE_PROJECTS = /^(examples?|samples?|demos?|docs?|bench(marks?)?|templates?|third_party)\//;

/** Fills in whatever the config leaves out. A repository without tests has no suites, and may still have a set-up. */
export async function detectProject(root: string, config: Pick<Config, 'setup' | 'suites'>): Promise<Project> {
  const entries = config.suites.length > 0 ? config.suites : defaultEntries(new Folder(root, '.'));
  const found = entries.flatMap((entry) => findSuite(root, entry) ?? []);
  if (found.length < config.suites.length) {
    throw new LeashError(`Cannot tell which test runner to use. Set \`tests.runner\` to one of ${RUNNERS.join(', ')}.`);
  }
  const suites = found.map(completeSuite);
  const twice = suites.find(({ name }, at) => suites.findIndex((other) => other.name === name) < at);
  if (twice) throw new LeashError(`Two suites are named ${twice.name}. Give each its own \`tests.name\`.`);
  return { setup: config.setup ?? setupFor(root, found), suites };
}

/** Signs of several runners may be leftovers. But if the `test` script calls them one after another, each is a suite. */
function defaultEntries(root: Folder): SuiteEntry[] {
  const runners = runnersIn(root, {});
  const called = runnersCalledBy('npm test', root);
  const standsAlone = (runner: RunnerName): boolean =>
    called.includes(runner) && runnersCalledBy(javascript.defaults(root, runner).command, root).length === 1;
  return runners.length > 1 && runners.every(standsAlone) ? runners.map((runner) => ({ runner })) : [{}];
}

function findSuite(root: string, entry: SuiteEntry): DetectedSuite | undefined {
  const folder = new Folder(root, normalize(entry.dir ?? '.').replace(/\/$/, ''));
  if (!folder.has('.')) throw new LeashError(`\`tests.dir\` is ${folder.dir}, but there is no such folder.`);
  const runners = runnersIn(folder, entry);
  if (runners.length > 1) {
    throw new LeashError(
      `Found signs of ${runners.join(' and ')} in ${folder.dir === '.' ? 'the repository' : folder.dir}. Set \`tests.runner\`, or list a suite for each under \`tests\`.`,
    );
  }
  const [runner] = runners;
  const here = runner && { entry, folder, runner };
  if (entry.dir !== undefined || entry.command !== undefined) return here;
  // End-to-end tests in the root give way to unit tests in a folder.
  if (runner === 'playwright' && !entry.runner) return findBelow(root, entry, ['playwright']) ?? here;
  const belongsHere = runner && (!entry.runner || folder.has(...(ecosystemOf(folder, runner)?.manifests ?? [])));
  return belongsHere ? here : (findBelow(root, entry) ?? here);
}

function runnersIn(folder: Folder, { runner, command, report }: SuiteEntry): RunnerName[] {
  if (runner) return [runner];
  if (report) return ['junit'];
  const called = RUNNERS.filter((name) => {
    const { callPattern } = RUNNER_BY_NAME[name];
    return command !== undefined && callPattern && findCall(command, callPattern);
  });
  return preferred(called.length > 0 ? called : ECOSYSTEMS.flatMap((ecosystem) => ecosystem.detect(folder, command)));
}

/** The one project in a subfolder, where the root has none. */
function findBelow(root: string, entry: SuiteEntry, ignored: RunnerName[] = []): DetectedSuite | undefined {
  const manifests = ECOSYSTEMS.flatMap((ecosystem) => ecosystem.manifests).join(',');
  const paths = new Folder(root, '.').find(`*/{${manifests}}`, `*/*/{${manifests}}`);
  const dirs = [...new Set(paths.filter((path) => !SIDE_PROJECTS.test(path)).map(dirname))];
  const found = dirs.map((dir) => ({ dir, runners: runnersIn(new Folder(root, dir), {}) }));
  const wanted = entry.runner ? [entry.runner] : preferred(found.flatMap(({ runners }) => runners));
  const isWanted = (runner: RunnerName): boolean => wanted.includes(runner) && !ignored.includes(runner);
  const tested = found.filter(({ runners }) => runners.some(isWanted)).map(({ dir }) => dir);
  const [dir, ...others] = tested.filter((inner) => !tested.some((outer) => inner.startsWith(`${outer}/`)));
  if (others.length > 0) {
    const entries = [dir, ...others].map((each) => `{ dir: ${JSON.stringify(each)} }`);
    throw new LeashError(
      `Found test suites in ${[dir, ...others].join(', ')}. Set \`tests.dir\` in .github/leash.yml, or list them all: \`tests: [${entries.join(', ')}]\`.`,
    );
  }
  return dir === undefined ? undefined : findSuite(root, { ...entry, dir });
}

/** Any language can write JUnit XML, so for that runner the manifest decides. */
function ecosystemOf(folder: Folder, runner?: RunnerName): Ecosystem | undefined {
  if (runner && runner !== 'junit') return ECOSYSTEMS.find(({ runners }) => runners.includes(runner));
  return [maven, ...ECOSYSTEMS].find(({ manifests }) => folder.has(...manifests));
}

function completeSuite({ entry, folder, runner }: DetectedSuite): Suite {
  const ecosystem = ecosystemOf(folder, runner);
  const defaults = ecosystem?.runners.includes(runner) ? ecosystem.defaults(folder, runner, entry.command) : undefined;
  const command = defaults?.command ?? entry.command;
  const report = entry.report ?? defaults?.report;
  const one = typeof entry.one === 'string' ? wordsOf(entry.one) : (entry.one ?? defaults?.one);
  if (command === undefined || (runner === 'junit' && !report)) {
    throw new LeashError(
      'The `junit` runner needs `tests.command`, and `tests.report` to say where it writes its XML.',
    );
  }
  if (runner !== 'junit' && (report || one)) {
    throw new LeashError(
      `\`tests.report\` and \`tests.one\` are for the \`junit\` runner, not for ${runner}. Remove them.`,
    );
  }
  return {
    name: entry.name ?? (folder.dir === '.' ? runner : folder.dir),
    dir: folder.dir,
    runner,
    command,
    parallel: entry.parallel ?? false,
    timeoutMs: entry.timeout ?? DEFAULT_TIMEOUT_MS,
    toolchain: ecosystem?.toolchain(folder) ?? null,
    ...(report && { report }),
    ...(one && { one }),
  };
}

function wordsOf(template: string): string[] {
  return shellWords(template, (name) => `$${name}`).map((word) => {
    if (typeof word === 'string') return word;
    if ('pattern' in word) return word.pattern;
    throw new LeashError('`tests.one` does not run in a shell. Write it as a list, with one argument in each item.');
  });
}

function setupFor(root: string, found: DetectedSuite[]): string[] {
  const places = found.length > 0 ? found : [{ folder: new Folder(root, '.'), runner: undefined }];
  const commands = places.flatMap(({ folder, runner }) => {
    const { dir = '.', commands = [] } = ecosystemOf(folder, runner)?.setup(folder) ?? {};
    return commands.map((command) => (dir === '.' ? command : `cd ${shellQuote(dir)} && ${command}`));
  });
  return [...new Set(commands)];
}
