import type { RunnerName } from '../../config/schema.ts';

/** These often sit beside a project's main runner, so detection takes them only where it finds no other. In order. */
export const SECOND_CHOICES: readonly RunnerName[] = ['ava', 'playwright'];

/** Those of the runners found that no other one takes precedence over. */
export function preferred(found: readonly RunnerName[]): RunnerName[] {
  const best = Math.min(...found.map((runner) => SECOND_CHOICES.indexOf(runner)));
  return found.filter((runner) => SECOND_CHOICES.indexOf(runner) === best);
}
