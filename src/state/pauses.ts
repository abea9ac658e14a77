import type { State } from './state.ts';

export function pauseOn(state: State, loop: string): State['pauses'][number] | undefined {
  return state.pauses.find((pause) => pause.loop === null || pause.loop === loop);
}

/** A null loop means all of them. */
export function pause(state: State, loop: string | null, by: string, now: Date): void {
  if (!state.pauses.some((pause) => pause.loop === loop)) state.pauses.push({ loop, by, at: now.toISOString() });
}

export function resume(state: State, loop: string | null): void {
  state.pauses = state.pauses.filter((pause) => loop !== null && pause.loop !== loop);
}
