// Shares out a run's time, going by what the set-up and the suite really took in this run.
import { formatDuration, MINUTE, SECOND } from '../config/duration.ts';

/** In milliseconds. What has not been run counts as 0. */
export interface Timings {
  setUpMs: number;
  /** The set-up of the gate's own checkout, if that has been made. It is quicker where packages can be copied. */
  cleanRoomMs?: number;
  suiteMs: number;
  /** One run of each of the config's checks. */
  checksMs?: number;
  /** The many runs that show an unstable test to be repaired. */
  targetsMs?: number;
  /** The slowest command, such as a goal's `until`. */
  commandMs: number;
}

export interface TimeLimit {
  now: number;
  deadline: number;
  /** The whole of the limit that ends at `deadline`. */
  timeMs: number;
}

export interface TimePlan {
  fixerDeadline: number;
  /** If not, the gate gets whatever the fixer leaves, and the next run finishes the patch. */
  leavesRoomForGate: boolean;
}

// A proof also reruns single tests, and no two runs of a suite take the same time.
const PROOF_MARGIN = 1.2;
const VERIFIER_MS = 2 * MINUTE;
const LEAST_FIXER_MS = MINUTE;
const USUAL_FIXER_MS = 5 * MINUTE;
/** Under a short limit, the verifier's time and the fixer's least time are each this share of it. */
const SHARE_OF_SHORT_LIMIT = 0.1;
/** For the agent's process to end, and its files to be read. */
const WIND_DOWN_MS = 2 * SECOND;

function proofMs({ setUpMs, cleanRoomMs = setUpMs, suiteMs, checksMs = 0, targetsMs = 0, commandMs }: Timings): number {
  // A check runs with the patch, and its `fix` before that.
  return (cleanRoomMs + suiteMs + 2 * checksMs + targetsMs + commandMs) * PROOF_MARGIN;
}

/** Whether a run that has only to set up and prove a kept patch could do so in `timeMs`. */
export function canEverProve(timings: Timings, timeMs: number): boolean {
  return timings.setUpMs + (timings.checksMs ?? 0) + proofMs(timings) <= timeMs;
}

/** Null if too little is left to be worth a fixer. */
export function planTime(timings: Timings, { now, deadline, timeMs }: TimeLimit): TimePlan | null {
  const scaled = (ms: number): number => Math.min(ms, timeMs * SHARE_OF_SHORT_LIMIT);
  const gateMs = proofMs(timings) + scaled(VERIFIER_MS);
  const leftMs = deadline - now;
  if (leftMs < scaled(LEAST_FIXER_MS)) return null;
  // A whole patch that the next run proves is worth more than half a patch that this one refuses.
  const leavesRoomForGate = leftMs - gateMs >= Math.min(gateMs, USUAL_FIXER_MS);
  return { fixerDeadline: deadline - (leavesRoomForGate ? gateMs : scaled(WIND_DOWN_MS)), leavesRoomForGate };
}

/** Names a `time` in which one run could do everything. `usedMs` is what it takes to reach the fixer. */
export function adviceOnTime(timings: Timings, usedMs: number): string {
  const { setUpMs, suiteMs, checksMs, targetsMs } = timings;
  const checks = checksMs ? `, the checks ${formatDuration(checksMs)}` : '';
  const targets = targetsMs ? ` A proof takes about ${formatDuration(targetsMs)}.` : '';
  const neededMs = usedMs + proofMs(timings) + USUAL_FIXER_MS + VERIFIER_MS;
  const time = formatDuration(Math.ceil(neededMs / MINUTE) * MINUTE);
  return `${targets} The set-up took ${formatDuration(setUpMs)}${checks} and the suite ${formatDuration(suiteMs)}, so one run needs about \`time: ${time}\`.`.trim();
}
