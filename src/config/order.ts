import type { Step } from './config.ts';

/** The steps as written, except that each comes after those it needs. Steps on or behind a cycle are left out. */
export function inRunOrder<S extends Pick<Step, 'id' | 'needs'>>(steps: readonly S[]): S[] {
  const ordered: S[] = [];
  const isReady = (step: S): boolean =>
    !ordered.includes(step) && step.needs.every((need) => ordered.some(({ id }) => id === need));
  for (let next = steps.find(isReady); next; next = steps.find(isReady)) ordered.push(next);
  return ordered;
}
