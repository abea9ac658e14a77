// How often the proof of a repair passes a patch that does nothing, and how often one that works.
import { DEFAULT_LIMITS } from '../src/config/limits.ts';
import { CHANCE_PER_RUN } from '../src/report/repair.ts';
import { type Moment, type SimulatedFlake, simulateRun } from '../test/deflake/simulated.ts';

const RATES = [0.05, 0.1, 0.3, 0.5, 0.9];
/** Each iteration and a kept patch, all of them judged again after trimming. */
const PROOFS_IN_A_RUN = 2 * (DEFAULT_LIMITS.iterations + 1);
const RUNS = 5000;
/** Where the bound is tight, so that the count can tell it from one twice as large. */
const RUNS_OF_WORST = 200_000;
const REPAIRS = 1000;
const PROOF_MS = 20 * 60_000;

/** Mulberry32. The tests' own generator hashes each number, which is too slow for this many. */
function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

const alike = (chance: (moment: Moment) => number): SimulatedFlake => ({ unpatched: chance, patched: chance });

const DOING_NOTHING: Record<string, (rate: number) => SimulatedFlake> = {
  steady: (rate) => alike(() => rate),
  'drifting load': (rate) => alike(({ count }) => rate * (1 + Math.sin(count / 7))),
  'every second run': (rate) => alike(({ count }) => (count % 2 === 0 ? 2 * rate : 0)),
  'a failure leaves a lock': (rate) => ({ ...alike(() => rate), leavesLock: true }),
};

async function countProved(flake: SimulatedFlake, runs: number, proofs: number, random: () => number): Promise<number> {
  let proved = 0;
  for (let run = 0; run < runs; run++) {
    const prove = simulateRun(flake, random);
    let isProved = false;
    for (let proof = 0; proof < proofs && !isProved; proof++) isProved = (await prove()).verdict === 'differ';
    if (isProved) proved++;
  }
  return proved;
}

export async function run(): Promise<string> {
  const random = seeded(1);
  const row = (cells: unknown[]): string => `| ${cells.join(' | ')} |`;
  const heads = ['Rate', ...Object.keys(DOING_NOTHING), 'a true repair', 'a patch that halves the rate'];
  const rows = [row(heads), row(heads.map(() => '---'))];
  let passed = 0;
  for (const rate of RATES) {
    const counts: number[] = [];
    for (const flake of Object.values(DOING_NOTHING))
      counts.push(await countProved(flake(rate), RUNS, PROOFS_IN_A_RUN, random));
    const share = async (patched: number): Promise<string> => {
      const flake = { unpatched: () => rate, patched: () => patched, timeMs: PROOF_MS };
      return `${((100 * (await countProved(flake, REPAIRS, 1, random))) / REPAIRS).toFixed(1)}%`;
    };
    rows.push(row([rate, ...counts, await share(0), await share(rate / 2)]));
    passed += counts.reduce((sum, count) => sum + count);
  }
  const all = RATES.length * Object.keys(DOING_NOTHING).length * RUNS;
  const worstFlake = alike(({ count }) => Number(count % 2 === 0));
  const worst = await countProved(worstFlake, RUNS_OF_WORST, PROOFS_IN_A_RUN, random);
  const counts = `Counts are of ${RUNS} runs, each with ${PROOFS_IN_A_RUN} proofs. In all, ${passed} of ${all} proved a patch that does nothing. In the worst case, ${worst} of ${RUNS_OF_WORST} did.`;
  if (breaksBound(passed, all) || breaksBound(worst, RUNS_OF_WORST)) throw new Error(counts);
  return `${rows.join('\n')}\n\n${counts}`;
}

/** By more than chance explains: three standard deviations. */
function breaksBound(count: number, runs: number): boolean {
  const allowed = runs * CHANCE_PER_RUN;
  return count > allowed + 3 * Math.sqrt(allowed);
}
