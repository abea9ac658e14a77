// Timing programs side by side.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import type { Report } from '../../src/report/report.ts';
import { writeFiles } from '../../test/support/machine.ts';
import { createWorld, type World, type WorldOptions } from '../../test/support/world.ts';

const ROUNDS = 5;
export const MOST_MB = 500;

export interface Row {
  work: string;
  against: string;
  measured: string;
  /** Both are absent for a figure that has no target. */
  target?: string;
  met?: boolean;
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
export const seconds = (ms: number) => (ms < 1000 ? `${ms.toFixed(0)} ms` : `${(ms / 1000).toFixed(2)} s`);

export function ratioRow(work: string, against: string, ms: number, baseMs: number, most?: number): Row {
  const measured = `${(ms / baseMs).toFixed(2)}x (${seconds(ms)} against ${seconds(baseMs)})`;
  if (most === undefined) return { work, against, measured };
  return { work, against, measured, target: `at most ${most}x`, met: ms / baseMs <= most };
}

/** Counts from the moment the process has started, so that the benchmark's own cost of starting it is left out. */
export async function timed<T>(started: PromiseLike<T>) {
  const start = performance.now();
  const result = await started;
  return { ms: performance.now() - start, result };
}

/** The median time of each job. They take turns, so that a change in the machine's load reaches them all. */
export async function sideBySide(...jobs: (() => Promise<number>)[]) {
  const times = jobs.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) for (const [at, job] of jobs.entries()) times[at].push(await job());
  return times.map(median);
}

export function check(holds: boolean, what: string, found: unknown) {
  if (!holds) throw new Error(`The benchmark expected ${what}, and found ${JSON.stringify(found).slice(0, 1000)}`);
}

export async function inWorld<T>(options: WorldOptions, use: (world: World) => Promise<T>) {
  const world = await createWorld(options);
  return use(world).finally(world.close);
}

export function start({ dir, env }: World, file: string, args: string[], cwd = dir) {
  return execa(file, args, { cwd, env, extendEnv: false, stdin: 'ignore', reject: false });
}

const RECORD_PEAK = `process.on('exit', () => {
  require('node:fs').appendFileSync(__dirname + '/peaks', process.resourceUsage().maxRSS + '\\n');
});`;

/** Runs the built command line, and gives the highest peak memory of it and the Node processes that it starts. */
export async function leashWithPeak(world: World, args: string[]) {
  const dir = world.machine.folder('memory');
  writeFiles(dir, { 'record.cjs': RECORD_PEAK, peaks: '' });
  const env = { NODE_OPTIONS: `--require=${JSON.stringify(join(dir, 'record.cjs'))}` };
  const { ms, result } = await timed(world.start([...args, '--json'], { env }));
  const peaksKb = readFileSync(join(dir, 'peaks'), 'utf8').trim().split('\n').map(Number);
  return { ms, report: JSON.parse(result.stdout) as Report, peakMb: Math.max(...peaksKb) / 1024 };
}
