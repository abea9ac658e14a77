// Finds the base commit's tests and their harness: the config, set-up files and scripts that run them.
import { posix } from 'node:path';
import pMap from 'p-map';
import { memoised } from '../system/once.ts';
import type { Trees } from '../system/trees.ts';
import { onlyBuilds, startsRunner } from './behaviour.ts';
import { matchesIn } from './edits.ts';
import { isSourceWithTests } from './inline.ts';
import { isRunnerConfig, mayHoldTests, type PathRole, roleFinder, withoutExtension } from './paths.ts';
import { type References, readReferences } from './references.ts';
import { hasSettings, settingsIn } from './settings.ts';
import { Usage } from './usage.ts';

export interface TestLayout {
  paths: ReadonlySet<string>;
  roleOf(path: string): PathRole;
  /** An existing test or fixture, or a new file that looks like one. */
  isTestSide(path: string): boolean;
  references: References;
  usage: Usage;
}

interface LayoutRules {
  protect: readonly string[];
  testFiles: readonly string[];
  testSide?: readonly string[];
}

const LEASH_CONFIG = /^\.github\/leash\.ya?ml$/;
// A runner's config also mentions product files, in aliases and coverage lists, so only these keys are read.
const SET_UP_KEY =
  /\b(?:setupFiles\w*|global(?:Setup|Teardown)|(?:test)?(?:environment|runner|sequencer)|reporters?|snapshot(?:Serializers|Resolver)|resolver|preset|require|import|loader|file)["']?\s*[:=]\s*(\[[^\]]*\]|(?:\s*- .*)+|[^,\n]+)/gi;
// The value of a flag that makes a runner load a file.
const LOADING_FLAG =
  /(?:^|[\s"'=])(?:--(?:require|import|(?:experimental-)?loader|file|config|(?:test-)?reporter|env-file)|-[rcp])["',= ]+([^\s"',]+)/g;
// A script after an interpreter's name, or a path where a command starts.
const SCRIPT = /(?:\b(?:node|tsx|ts-node|bash|sh|python3?) +|(?:["\t@]|&& |: )(?=\.?\.?[\w-]*\/))([\w./][\w./-]*)/g;
// Markdown in a folder, apart from what any folder of code may hold.
const PAGE = /\/(?![A-Z_]+\.|readme\.)[^/]*\.mdx?$/;
const PYTHON_TEST = /(^|\/)(test_[^/]*|[^/]*_test)\.py$/;
const PLUGINS = /^pytest_plugins\s*=\s*(\[[^\]]*\]|\([^)]*\)|.*)/gm;

const latest = new WeakMap<References, { key: string; layout: Promise<TestLayout> }>();

export async function readTestLayout(trees: Trees, base: string, rules: LayoutRules): Promise<TestLayout> {
  const references = await readReferences(trees, base);
  const key = JSON.stringify([rules.protect, rules.testFiles, rules.testSide ?? []]);
  const known = latest.get(references);
  if (known?.key === key) return known.layout;
  const layout = findLayout(trees, base, references, rules);
  latest.set(references, { key, layout });
  return layout;
}

async function findLayout(
  trees: Trees,
  base: string,
  references: References,
  { protect, testFiles, testSide = [] }: LayoutRules,
): Promise<TestLayout> {
  const paths = [...references.paths];
  const textOf = async (path: string): Promise<string> =>
    references.texts.get(path) ?? (await trees.read(base, path)) ?? '';
  const withText = <T>(files: readonly string[], use: (path: string, text: string) => T[]): Promise<T[][]> =>
    pMap(files, async (path) => use(path, await textOf(path)), { concurrency: 4 });

  const maybeSources = testFiles.filter((path) => !mayHoldTests(path));
  const sources = (await withText(maybeSources, (path, text) => (isSourceWithTests(path, text) ? [path] : []))).flat();
  const reported = testFiles.filter((path) => !sources.includes(path));
  const configs = paths.filter((path) => isConfig(path) && !path.includes('node_modules/'));
  const loadedFiles = (await withText(configs, (path, text) => filesNamedBy(path, text, references))).flat();
  const pages = paths.filter((path) => PAGE.test(path));
  const pageFolders = new Set(pages.map((path) => posix.dirname(path)));
  const guess = memoised(roleFinder({ protect, loadedFiles, testFiles: reported, pageFolders }));
  const usage = new Usage(references, guess, reported);
  const roleOf = memoised((path: string): PathRole => (testSide.includes(path) ? 'test' : usage.roleOf(path)));
  const isTestSide = (path: string): boolean =>
    roleOf(path) === 'test' || (!references.paths.has(path) && PYTHON_TEST.test(path));
  return { paths: references.paths, roleOf, isTestSide, references, usage };
}

function isConfig(path: string): boolean {
  return isRunnerConfig(path) || hasSettings(path) || LEASH_CONFIG.test(path) || posix.basename(path) === 'conftest.py';
}

/** Each name counts both as a file and as a Python module, such as `tests.plugins.db`. */
function filesNamedBy(config: string, text: string, { texts }: References): string[] {
  const dir = LEASH_CONFIG.test(config) ? '.' : posix.dirname(config);
  const isBuildScript = (script: string): boolean =>
    !/test|check|lint/i.test(script) && onlyBuilds(texts.get(posix.join(dir, script)) ?? '');
  return mentionsIn(config, text, isBuildScript)
    .flatMap((mention) => matchesIn(mention.replaceAll('<rootDir>', '.'), /[\w@./-]+/g))
    .flatMap((name) => [withoutExtension(name), name.replace(/(?<=\w)\.(?=\w)/g, '/')])
    .map((name) => posix.join(dir, name));
}

/** A test command may build the product first. The script that does so is product code. */
function mentionsIn(config: string, text: string, isBuildScript: (script: string) => boolean): string[] {
  if (posix.basename(config) === 'conftest.py') return matchesIn(text, PLUGINS);
  if (isRunnerConfig(config)) return loadedBy(text);
  const settings = testSettingsIn(config, text);
  const commands = settings.filter((setting) => setting.startsWith(':'));
  const scripts = commands.flatMap((command) => matchesIn(command, SCRIPT));
  const isRunnerElsewhere = commands.some(startsRunner);
  return [...scripts.filter((script) => !(isRunnerElsewhere && isBuildScript(script))), ...settings.flatMap(loadedBy)];
}

function loadedBy(text: string): string[] {
  return [...matchesIn(text, SET_UP_KEY), ...matchesIn(text, LOADING_FLAG)];
}

/** A command line is returned with a colon before it, as in YAML. Any other setting is returned as JSON. */
function testSettingsIn(config: string, text: string): string[] {
  // Not `until`, which may well run the very program that is to be fixed.
  if (LEASH_CONFIG.test(config)) return matchesIn(text, /\b(?:command|one)(:.*)/g);
  return Object.entries(settingsIn(config, text))
    .filter(([name]) => /test|jest|mocha|^ava$/i.test(name))
    .map(([, value]) => (typeof value === 'string' ? `: ${value}` : (JSON.stringify(value) ?? '')));
}
