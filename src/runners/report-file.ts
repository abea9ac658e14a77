// For the runners that load a reporter of Leash's own, which writes events to a file.
import { existsSync } from 'node:fs';
import { lstat, mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { LeashError, messageOf } from '../system/errors.ts';
import { type RunEvent, runEvent } from './events.ts';
import type { LaunchOptions, RunnerInvocation, RunnerOutput } from './runner.ts';

const MAX_REPORT_MB = 128;

/** Refuses, without reading them, reports that are too large together or are not plain files. */
export async function checkSize(paths: readonly string[]): Promise<void> {
  let bytes = 0;
  for (const path of paths) {
    const stats = await lstat(path);
    if (!stats.isFile()) throw new LeashError(`The test report ${path} is not a plain file.`);
    bytes += stats.size;
    if (bytes > MAX_REPORT_MB * 2 ** 20) {
      throw new LeashError(
        `The test report ${path} goes over the limit of ${MAX_REPORT_MB} MB. Record less output, or split the suite under \`tests\`.`,
      );
    }
  }
}

/** Saves code that the runner is to load, and gives its path. */
export async function writeTempFile(
  { tempDir }: Pick<RunnerInvocation, 'tempDir'>,
  name: string,
  code: string,
): Promise<string> {
  const path = join(tempDir, name);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, code);
  return path;
}

/** Launches a runner whose reporter finds the selection in `LEASH_JOB` and leaves its events there. */
export async function launchWithReporter(invocation: RunnerInvocation, options: LaunchOptions): Promise<RunnerOutput> {
  const selections = invocation.selections.map(({ unit, names }) => ({ unit: resolve(invocation.dir, unit), names }));
  await writeTempFile(invocation, 'selections.json', JSON.stringify(selections));
  if (invocation.order) await writeTempFile(invocation, 'order.json', JSON.stringify(invocation.order));
  const exit = await invocation.launch({ ...options, env: { ...options.env, LEASH_JOB: invocation.tempDir } });
  const events = await readEvents(join(invocation.tempDir, 'events.jsonl')).catch(asProblem);
  return { events, exit };
}

export function asProblem(error: unknown): RunEvent[] {
  const message = error instanceof LeashError ? error.message : `The test report is unreadable: ${messageOf(error)}`;
  return [{ type: 'problem', message }];
}

async function readEvents(path: string): Promise<RunEvent[]> {
  if (!existsSync(path)) return [];
  await checkSize([path]);
  // What follows the last newline was cut short by a kill.
  const lines = (await readFile(path, 'utf8')).split('\n').slice(0, -1);
  return lines.map((line) => runEvent.parse(JSON.parse(line)));
}
