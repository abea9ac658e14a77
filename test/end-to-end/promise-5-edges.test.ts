// A step cannot start on top of one that did not pass its gate.
import { expect, test } from 'vitest';
import { useRealWorld } from '../support/fixtures.ts';
import { refuse, write } from '../support/model.ts';
import { config } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const files = config(`
loops:
  docs:
    steps:
      - { id: draft, prompt: Draft the notes., limits: { iterations: 1 } }
      - { id: index, needs: draft, prompt: Index the notes. }
`);

test('a step does not start on top of one that the verifier refused', async () => {
  const drafts = fixer([write('notes.md', 'Notes.\n')]);
  const script = (request) => (request.role === 'verifier' ? refuse('Too thin.') : drafts(request));
  const world = await useRealWorld({ files, script });
  expect(await world.leash(['run', 'docs'])).toMatchObject({
    exitCode: 1,
    steps: [{ stop: 'iterations' }, { stop: 'edge', iterations: 0, reason: expect.stringContaining('Too thin.') }],
  });
  expect([world.conversations('fixer'), world.repo.branches()]).toEqual([1, ['main']]);
});
