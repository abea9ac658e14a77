// Any command that writes JUnit XML.

import { createReadStream } from 'node:fs';
import { rm, stat } from 'node:fs/promises';
import { relative, resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { glob } from 'tinyglobby';
import { LeashError } from '../../system/errors.ts';
import type { Exit } from '../../system/workspace.ts';
import { callIn, shellQuote } from '../command-line.ts';
import type { RunEvent } from '../events.ts';
import { asProblem, checkSize } from '../report-file.ts';
import type { RunnerAdapter, RunnerInvocation } from '../runner.ts';
import { BUILD_UNIT } from '../tests.ts';
import { readJUnit } from './junit-xml.ts';

const SKIPPED = ['**/{node_modules,.git}'];
const MAVEN_ERROR = /^\[ERROR\] .+\.java:\[\d+,\d+\] .+(?:\n(?:\[ERROR\] )? {2}\w+: .+)*/gm;
const JAVAC_ERROR = /^\S.*\.java:\d+: error: .+(?:\n[ \t].*)*/gm;

/** Runs one test if there is a template for it, and the whole suite otherwise. */
const reproduce: RunnerAdapter['reproduce'] = ({ suite: { one, command }, selections }) => {
  const { unit = '', names } = selections.at(-1) ?? {};
  if (!one || selections.length !== 1 || names?.length !== 1) {
    return { before: [], args: [], call: { prelude: command, program: [], words: [], rest: '' } };
  }
  const [name = '', file = ''] = JSON.parse(names[0] ?? '') as string[];
  const values: Record<string, string> = { name, file, classname: unit, method: name.replace(/[([{].*/s, '') };
  const fill = (word: string): string =>
    word.replace(/\{(name|classname|file|method)\}/g, (_, key) => values[key] ?? '');
  const [first = '', ...rest] = one;
  const onlyArguments = /^-|\{\w+\}/.test(first);
  if (onlyArguments) return { before: [], args: one.map(fill), call: callIn(command) };
  return { before: [], args: rest.map(fill), call: { prelude: '', program: [shellQuote(first)], words: [], rest: '' } };
};

/** When each report was last written. Old reports are told apart by this, so that a loose glob deletes nothing. */
async function reportsOf({ suite, dir }: RunnerInvocation): Promise<Map<string, bigint>> {
  const paths = await glob(suite.report ?? [], {
    cwd: dir,
    absolute: true,
    dot: true,
    ignore: SKIPPED,
  });
  const written = async (path: string): Promise<[string, bigint]> => [
    path,
    (await stat(path, { bigint: true })).ctimeNs,
  ];
  return new Map(await Promise.all(paths.sort().map(written)));
}

/** Finds the source of each JVM class, and records the name and file that `tests.one` is filled with. */
async function withFiles(events: RunEvent[], dir: string): Promise<RunEvent[]> {
  const sources = await glob('**/src/test/*/**/*.{java,kt,scala,groovy}', { cwd: dir, ignore: SKIPPED });
  const classOf = (path: string): string => path.replace(/^.*?src\/test\/\w+\/|\.\w+$/g, '').replaceAll('/', '.');
  const byClass = new Map(sources.map((path) => [classOf(path), path]));
  return events.map((event) => {
    if (event.type !== 'test' && event.type !== 'broken') return event;
    const file = event.file
      ? relative(dir, resolve(dir, event.file))
      : (byClass.get(event.unit.replace(/\$.*/, '')) ?? null);
    return event.type === 'test'
      ? { ...event, file, select: JSON.stringify([event.name, file ?? '']) }
      : { ...event, file };
  });
}

async function readAll(paths: string[], dir: string): Promise<RunEvent[]> {
  await checkSize(paths);
  const reports: RunEvent[][] = [];
  for (const path of paths) reports.push(await readJUnit(createReadStream(path, 'utf8'), relative(dir, path)));
  const events = reports.flat();
  const suiteErrors = events.flatMap((event) => (event.type === 'broken' && event.uncounted ? [event.message] : []));
  // Some tools write an empty report for a class whose tests are all in nested ones.
  if (events.length > suiteErrors.length) return [...(await withFiles(events, dir)), { type: 'end' }];
  const names = paths.map((path) => relative(dir, path)).join(', ');
  throw new LeashError([`No test cases in ${names}.`, ...suiteErrors].join('\n'));
}

/** No report is written for a module that does not compile. */
function compileErrorsIn({ code, output }: Exit, reported: readonly RunEvent[]): RunEvent[] {
  // A test may call the compiler, and print what it says.
  const testFailed = reported.some((event) => event.type === 'test' && event.status === 'failed');
  const printed = stripVTControlCharacters(output);
  const fromMaven = printed.match(MAVEN_ERROR)?.map((error) => error.replaceAll('[ERROR] ', ''));
  const errors = new Set(fromMaven ?? (testFailed ? [] : printed.match(JAVAC_ERROR)));
  if (!code || errors.size === 0) return [];
  return [{ type: 'broken', unit: BUILD_UNIT, file: '.', message: [...errors].join('\n') }, { type: 'end' }];
}

export const junit: RunnerAdapter = {
  ordering: 'none',
  reproduce,

  async run(invocation) {
    const before = await reportsOf(invocation);
    const options = reproduce(invocation);
    const exit = await invocation.launch(options);
    const fresh = [...(await reportsOf(invocation))]
      .filter(([path, time]) => before.get(path) !== time)
      .map(([path]) => path);
    const events = fresh.length > 0 ? await readAll(fresh, invocation.dir).catch(asProblem) : [];
    await Promise.all(fresh.filter((path) => !before.has(path)).map((path) => rm(path)));
    return { events: [...events, ...compileErrorsIn(exit, events)], exit };
  },
};
