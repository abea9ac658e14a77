import { expect } from 'vitest';
import { recordedInterface } from './recording.ts';

/** Fails with the lines of the release's interface.txt that match `part` and that today's build lacks. */
export function expectKept(release: string, part: RegExp, today: string[]) {
  const released = recordedInterface(release).filter((line) => part.test(line));
  expect(released, `${release} recorded nothing for ${part}`).not.toEqual([]);
  const gone = released.filter((line) => !today.includes(line));
  expect(gone, `Users of ${release} rely on these`).toEqual([]);
}
