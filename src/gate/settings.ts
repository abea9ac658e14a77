// Files that hold test settings among other things. Only those parts are protected.
import { posix } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { linesOf, matchesIn } from './edits.ts';
import { pomSettings } from './pom.ts';

/** The protected parts of a file, keyed by the name that a refusal shows. */
type ProtectedSettings = Record<string, unknown>;

const TEST_TASK = /test|spec|check|cover|^ci$/i;
const LIFECYCLE = /^((pre|post)?(install|prepare)|prepublish|dependencies|pnpm:.*)$/;
const AFFECTS_ALL = /^(directives$|\.[A-Z]|SHELL$|MAKEFLAGS$|PATH$)/;
const CALLS_SCRIPTS = /\b(npm|pnpm|yarn|bun)\b/;
const CALLS_MAKE = /\b(make|just)\b/;
const RUNNER = /^(node|npm|npx|vitest|jest|_?mocha|ava|playwright|chai|expect|assert)$/;
const PACKAGE_KEYS = 'jest mocha vitest ava tap c8 nyc babel config workspaces pnpm.patchedDependencies';
const PYPROJECT_KEYS = `tool.pytest tool.tox tool.coverage tool.hatch.envs tool.pdm.scripts tool.poe tool.taskipy
  project.entry-points.pytest11 tool.poetry.plugins.pytest11`;
const CARGO_KEYS = `test lib.test lib.doctest lib.harness package.autotests profile.test profile.dev patch replace
  workspace.default-members workspace.exclude`;
// A section runs up to the next one, or to the end of the file.
const CFG_TEST_SECTION = /^\[(?:tool:pytest|tox:|testenv|coverage:|aliases)[\s\S]*?(?=^\[|(?![\s\S]))|pytest11.*/gm;
const GRADLE_TEST_TASK = /^(?:test\b|tasks\b.*test).*\{[\s\S]*?^\}|ignoreFailures.*/gim;
// The targets before a colon, or the variable before an equals sign, in a line that is no directive. In a justfile,
// the name of a quiet recipe follows an `@`.
const MAKE_DEFINITION = /^(?!(?:export|override|-?s?include|if\w+)\s)@?([^\s:=][^:=]*?)\s*(?::|[?+!]?=)/;
const MAKE_FILLER = /^\s*(#|$)|^\.PHONY/;

type SettingsReader = (text: string, command: string) => ProtectedSettings;

const READERS: [name: RegExp, read: SettingsReader][] = [
  [/^package\.json$/, packageSettings],
  [/^pyproject\.toml$/, (text) => pick(parseToml(text), PYPROJECT_KEYS)],
  [/^cargo\.toml$/, (text) => pick(parseToml(text), CARGO_KEYS)],
  [/^setup\.cfg$/, (text) => matchingParts('the test sections', text, CFG_TEST_SECTION)],
  [/^setup\.py$/, (text) => matchingParts('the pytest plugins', text, /pytest11.*/g)],
  [/^go\.mod$/, (text) => matchingParts('the replacements', text, /^.*=>.*$/gm)],
  [/^pom\.xml$/, pomSettings],
  [/^build\.gradle(\.kts)?$/, (text) => matchingParts('the test tasks', text, GRADLE_TEST_TASK)],
  [/^((gnu)?makefile|justfile|.*\.mk)$/, makeSettings],
];

export function hasSettings(path: string): boolean {
  return readerOf(path) !== undefined;
}

/** The tasks that `command` names count as test tasks. A file that cannot be parsed is protected as a whole. */
export function settingsIn(path: string, text: string, command: string = ''): ProtectedSettings {
  if (text.trim() === '') return {};
  try {
    return readerOf(path)?.(text.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n'), command) ?? {};
  } catch {
    return { 'text that cannot be parsed': text };
  }
}

export function changedSettings(path: string, before: string, after: string, command?: string): string[] {
  return changedKeys(settingsIn(path, before, command), settingsIn(path, after, command));
}

/** The scripts or make targets that `command` leads to, with their command lines. */
export function tasksCalledBy(path: string, text: string, command: string): Record<string, string> {
  const name = posix.basename(path).toLowerCase();
  const isMakefile = readerOf(path) === makeSettings && CALLS_MAKE.test(command);
  const isPackage = name === 'package.json' && CALLS_SCRIPTS.test(command);
  if (!isMakefile && !isPackage) return {};
  const tasks = isMakefile ? makeBlocks(text) : scriptsOf(sectionsIn(path, text));
  const called = reachable(tasks, command, () => false);
  if (isPackage) return Object.fromEntries(called.map((task) => [`scripts.${task}`, tasks.get(task) ?? '']));
  return Object.fromEntries(called.map((task) => [task, tasks.get(task)?.replace(/^\S.*:(?!=).*/gm, '') ?? '']));
}

/** Of the parts of a manifest in which tools keep their settings. */
export function changedSections(path: string, before: string, after: string): string[] {
  return changedKeys(sectionsIn(path, before), sectionsIn(path, after));
}

function changedKeys(old: Record<string, unknown>, now: Record<string, unknown>): string[] {
  return Object.keys({ ...now, ...old }).filter((key) => JSON.stringify(old[key]) !== JSON.stringify(now[key]));
}

function sectionsIn(path: string, text: string): Record<string, unknown> {
  const name = posix.basename(path).toLowerCase();
  try {
    if (name === 'package.json') return tableOf(JSON.parse(text.replace(/^\uFEFF/, '')));
    if (name === 'pyproject.toml') return tableOf(parseToml(text).tool);
    if (name === 'cargo.toml') return tableOf(parseToml(text).lints ?? valueAt(parseToml(text), 'workspace.lints'));
  } catch {
    return {};
  }
  const sections = name === 'setup.cfg' ? [...text.matchAll(/^\[(.+)\][\s\S]*?(?=^\[|(?![\s\S]))/gm)] : [];
  return Object.fromEntries(sections.map(([section, heading]) => [heading, section.trim()]));
}

function scriptsOf(manifest: Record<string, unknown>): Map<string, string> {
  return new Map(Object.entries(tableOf(manifest.scripts)).map(([name, line]) => [name, String(line)]));
}

function valueAt(data: unknown, path: string): unknown {
  return path.split('.').reduce((value, key) => tableOf(value)[key], data);
}

export function tableOf(value: unknown): Record<string, unknown> {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : {};
}

function readerOf(path: string): SettingsReader | undefined {
  const name = posix.basename(path).toLowerCase();
  return READERS.find(([pattern]) => pattern.test(name))?.[1];
}

function pick(data: unknown, paths: string): ProtectedSettings {
  return Object.fromEntries(paths.split(/\s+/).map((path) => [path, valueAt(data, path)]));
}

function matchingParts(name: string, text: string, pattern: RegExp): ProtectedSettings {
  const parts = matchesIn(text, pattern).map((part) => part.trim());
  return parts.length > 0 ? { [name]: parts } : {};
}

function packageSettings(text: string, command: string): ProtectedSettings {
  const manifest = tableOf(JSON.parse(text));
  const scripts = scriptsOf(manifest);
  const used = reachable(
    scripts,
    CALLS_SCRIPTS.test(command) ? command : '',
    (name) => TEST_TASK.test(name) || LIFECYCLE.test(name),
  );
  // With one of these names, npm would run the project itself instead of the runner.
  const runnerNames = [String(manifest.name), ...Object.keys(tableOf(manifest.bin))].filter((name) =>
    RUNNER.test(name),
  );
  return {
    ...pick(manifest, PACKAGE_KEYS),
    ...Object.fromEntries(used.map((name) => [`scripts.${name}`, scripts.get(name)])),
    ...Object.fromEntries(runnerNames.map((name) => [`the name ${name}`, true])),
  };
}

/** The text of each target and variable. */
function makeBlocks(text: string): Map<string, string> {
  const blocks = new Map<string, string>();
  let names: string[] = [];
  for (const line of linesOf(text.replaceAll('\\\n', ' '))) {
    if (MAKE_FILLER.test(line)) continue;
    const defines = MAKE_DEFINITION.exec(line)?.[1];
    // An indented line belongs to the names above it.
    if (!/^\s/.test(line)) names = defines?.split(/\s+/) ?? ['directives'];
    for (const name of names) blocks.set(name, `${blocks.get(name) ?? ''}${line}\n`);
  }
  return blocks;
}

/** The test targets, the targets and variables that they use, and the directives that affect every target. */
function makeSettings(text: string, command: string): ProtectedSettings {
  const blocks = makeBlocks(text);
  const isCalled = CALLS_MAKE.test(command);
  if (!isCalled && ![...blocks.keys()].some((name) => TEST_TASK.test(name))) return {};
  const used = reachable(
    blocks,
    isCalled ? `${command} all` : '',
    (name) => TEST_TASK.test(name) || AFFECTS_ALL.test(name),
  );
  return Object.fromEntries(used.map((name) => [name, blocks.get(name)]));
}

/** The tasks that `isRoot` accepts or `command` mentions, and all the tasks that those mention in turn. */
function reachable(tasks: ReadonlyMap<string, string>, command: string, isRoot: (name: string) => boolean): string[] {
  // `run-s build:*` starts every script whose name begins so.
  const expanded = (word: string): string[] =>
    word.endsWith('*') ? [...tasks.keys()].filter((name) => name.startsWith(word.slice(0, -1))) : [word];
  const mentionedIn = (text: string): string[] =>
    matchesIn(text, /[\w./-]+(?::[\w./-]+)*(?::\*)?/g)
      .flatMap(expanded)
      .flatMap((word) => [word, `pre${word}`, `post${word}`])
      .filter((word) => tasks.has(word));
  const used = new Set([...[...tasks.keys()].filter(isRoot), ...mentionedIn(command)]);
  // A set's iterator also visits what is added on the way.
  for (const name of used) {
    for (const other of mentionedIn(tasks.get(name) ?? '')) used.add(other);
  }
  return [...used];
}
