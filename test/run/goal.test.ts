// Goals, and what a task does about its earlier proposals.
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { done, write } from '../support/model.ts';
import { config } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const GOAL = ['goal', 'Translate the pages', '--until', 'sh check.sh'];
const files = {
  'check.sh': 'for page in $(cat pages); do test -f "$page" || { echo "missing: $page"; exit 1; }; done\n',
  pages: 'de.md\n',
};
const translate = (language) => [write(`${language}.md`, 'Text.\n'), done(`Translated into ${language}.`)];

test("a goal's proposal is retested for free, built upon, and withdrawn once the goal is met", async () => {
  const world = await useWorld({ files, script: fixer(translate('de')) });
  const { repo, model } = world;
  const { branch, ...first } = await world.leash(GOAL);
  expect(first).toMatchObject({ exitCode: 0, outcome: 'proposed' });
  expect(model.requests[0]?.prompt).toMatch(/Translate the pages.*missing: de\.md/s);

  const paid = model.requests.length;
  world.push({ 'README.md': 'A day later.\n' });
  expect(await world.leash(GOAL)).toMatchObject({ outcome: 'skipped', spentUsd: 0, branch });
  expect(model.requests).toHaveLength(paid);

  const head = world.push({ pages: 'de.md fr.md\n' });
  world.script(fixer(translate('fr')));
  expect(await world.leash(GOAL)).toMatchObject({ outcome: 'proposed', branch });
  expect(model.requests[paid]?.prompt).toMatch(/<already-proposed.*Translated into de\..*missing: fr\.md/s);
  expect(repo.git('rev-parse', `${branch}~2`)).toBe(head);

  world.push({ pages: '' });
  const met = await world.leash(GOAL, { env: { ANTHROPIC_API_KEY: undefined } });
  expect(met).toMatchObject({ exitCode: 0, outcome: 'clean', reason: 'The goal is already met.', spentUsd: 0 });
  expect(repo.pulls).toMatchObject([{ state: 'closed' }]);
});

test('a change that a person turned down is not proposed again, unless they ask', async () => {
  const world = await useWorld({ files, script: fixer(translate('de')) });
  const { repo, model } = world;
  await world.leash(GOAL);
  repo.close(1);
  const paid = model.requests.length;
  expect(await world.leash(GOAL)).toMatchObject({ outcome: 'failing', reason: expect.stringContaining('--retry') });
  expect(model.requests).toHaveLength(paid);

  world.push({ 'README.md': 'A day later.\n' });
  expect(await world.leash(GOAL)).toMatchObject({ outcome: 'skipped', reason: expect.stringContaining('turned') });
  expect(model.requests[paid]?.prompt).toMatch(/<turned-down.*Translated into de\./s);
  expect(repo.pulls).toHaveLength(1);

  expect(await world.leash([...GOAL, '--retry'])).toMatchObject({ outcome: 'proposed' });
  expect(repo.pulls.map(({ state }) => state)).toEqual(['closed', 'open']);
});

test('a goal that the agent only claims to have met gets fresh tries, stops, and reaches no verifier', async () => {
  const world = await useWorld({ files, script: () => done('All translated.') });
  expect(await world.leash(GOAL)).toMatchObject({ exitCode: 1, steps: [{ stop: 'no-progress', iterations: 2 }] });
  expect([world.conversations('fixer'), world.conversations('verifier')]).toEqual([2, 0]);
  expect(world.repo.branches()).toEqual(['main']);
});

test('`if` ends a run at no cost, and one that cannot be run is an error', async () => {
  const loops = (condition) => config(`loops: { todo: { if: ${condition}, steps: [{ prompt: Do the list. }] } }`);
  const world = await useWorld({ files: loops('test -s TODO'), script: fixer([done('It is all done.')]) });
  expect(await world.leash(['run', 'todo'])).toMatchObject({ exitCode: 0, outcome: 'skipped', spentUsd: 0 });
  world.push(loops('tesst -s TODO'));
  expect(await world.leash(['run', 'todo'])).toMatchObject({ exitCode: 2, reason: expect.stringContaining('tesst') });
  expect(world.model.requests).toEqual([]);

  world.push({ ...loops('test -s TODO'), TODO: 'Something.\n' });
  expect(await world.leash(['run', 'todo'])).toMatchObject({ outcome: 'clean', steps: [{ iterations: 1 }] });
});
