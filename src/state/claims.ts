// A recipe that finds its own jobs claims each thing that it takes on, so that none is paid for twice. The claims are
// listed in the request's key, which admission stores with the events that have had their run.
import type { State } from './state.ts';

/**
 * A review comment by its id, the rebase of a head, a proposal's move to a commit, the saved patch of a run, a look at
 * the head of a bot's pull request, or the versions that it updates to.
 */
export type Claim = `${'comment' | 'rebase' | 'refresh' | 'continue' | 'look' | 'update'}=${string}`;

// Part of the stored format.
const PREFIX = 'chore:';

export function keyForClaims(claims: readonly string[]): string {
  return PREFIX + claims.join(',');
}

export function claimsIn(eventKey: string): string[] {
  const [, listed] = eventKey.split(` ${PREFIX}`);
  return listed?.split(',') ?? [];
}

export function allClaims({ events }: State): Set<string> {
  return new Set(events.flatMap(({ key }) => claimsIn(key)));
}

/** Gives back all that one run of the loop claimed, so that a later run takes it on. */
export function releaseClaimsOf(state: State, loop: string, admittedAt: string): void {
  state.events = state.events.filter(({ key, at }) => at !== admittedAt || !key.startsWith(`${loop} ${PREFIX}`));
}
