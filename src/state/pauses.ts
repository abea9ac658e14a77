import type { Lease, State } from './state.ts';

/** A pause on any of `loops`. */
export function pauseOn(state: State, ...loops: string[]): State['pauses'][number] | undefined {
  return state.pauses.find((pause) => pause.loop === null || loops.includes(pause.loop));
}

/** Whether stopping `loop` ends this live run. A null loop means all of them. */
export function isStoppedWith(run: Pick<Lease, 'loop' | 'by' | 'continuedBy'>, loop: string | null): boolean {
  return loop === null || [run.loop, run.by, run.continuedBy].includes(loop);
}

/** A null loop means all of them. */
export function pause(state: State, loop: string | null, by: string, now: Date): void {
  if (!state.pauses.some((pause) => pause.loop === loop)) state.pauses.push({ loop, by, at: now.toISOString() });
}

export function resume(state: State, loop: string | null): void {
  state.pauses = state.pauses.filter((pause) => loop !== null && pause.loop !== loop);
}
