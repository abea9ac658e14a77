// Loops of the user's own: steps and the edges between them.
import { expect, test } from 'vitest';
import { useWorld } from '../support/fixtures.ts';
import { blocked, call, done, refuse, write } from '../support/model.ts';
import { BUGS, config, FIXES, maths } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const TWO_STEPS = config(`
loops:
  docs:
    steps:
      - { id: draft, prompt: Draft the notes., allow: notes.md, until: test -s notes.md, limits: { iterations: 1 } }
      - { id: index, needs: draft, prompt: Index the notes., model: haiku }
`);
const draft = write('notes.md', 'Notes.\n');

test('a second step starts only on what the first one proved', async () => {
  const world = await useWorld({ files: TWO_STEPS });
  const { model, repo } = world;
  const secondStep = () => model.requests.filter(({ prompt }) => prompt.includes('Index the notes.'));
  const edge = (reason) => ({ id: 'index', stop: 'edge', iterations: 0, reason: expect.stringContaining(reason) });

  const plan = await world.cli(['run', 'docs', '--dry-run']);
  expect(plan.stdout).toMatch(/1\. draft: .*until `test -s notes.md`.*\n2\. index: .*after draft, with haiku/);
  expect(plan.stdout).toContain('cost at most $5.00');
  expect(world.state()).toBeNull();

  const keyless = await world.leash(['run', 'docs'], { env: { ANTHROPIC_API_KEY: undefined } });
  expect(keyless).toMatchObject({ exitCode: 2, steps: [{ outcome: 'error' }, edge('has not run')] });

  world.script(fixer([blocked('Notes on what?')]));
  expect((await world.leash(['run', 'docs'])).steps[1]).toMatchObject(edge('did not end cleanly (needs-human)'));

  world.script(({ role, turn }) => (role === 'verifier' ? refuse('Too thin.') : [draft, done('Drafted.')][turn]));
  expect(await world.leash(['run', 'docs'])).toMatchObject({
    exitCode: 1,
    outcome: 'stopped',
    steps: [{ stop: 'iterations' }, edge('verdict says no: The verifier refused it: Too thin.')],
  });
  expect(secondStep()).toEqual([]);
  expect(repo.branches()).toEqual(['main']);

  world.script(fixer([draft, done('Drafted one page.')], [call('Bash', { command: 'cp notes.md index.md' })]));
  const report = await world.leash(['run', 'docs']);
  expect(report).toMatchObject({ outcome: 'proposed', reason: 'Steps draft and index passed the gate.' });
  expect(secondStep()[0]).toMatchObject({
    prompt: expect.stringMatching(/<summary-of-draft-\w+>\nDrafted one page\./),
    body: { model: expect.stringContaining('haiku') },
  });
  expect(repo.file('index.md', report.branch)).toBe('Notes.\n');
  expect(repo.git('log', '--format=%s', `main..${report.branch}`)).toMatch(/^index: .*\ndraft: Drafted one page$/);
  expect(repo.pulls).toMatchObject([{ body: expect.stringMatching(/```mermaid[^`]*s0 -->\|gate passed\| s1/) }]);

  repo.merge(1);
  world.machine.git(world.dir, 'pull', '--quiet', repo.gitDir, 'main');
  world.script(fixer([done('The notes are current.')]));
  const asked = secondStep().length;
  expect(await world.leash(['run', 'docs'])).toMatchObject({
    exitCode: 0,
    outcome: 'clean',
    steps: [{ iterations: 1 }, { outcome: 'clean', iterations: 0 }],
  });
  expect(secondStep()).toHaveLength(asked);
});

test('steps that each pass are not proposed if together they break or lose a test', async () => {
  const steps = '[{ id: change, prompt: Change it. }, { uses: triage, needs: change }]';
  const listed = `import { test } from 'node:test';\nimport { sizes } from '../src/sizes.js';
for (const size of sizes) test('fits ' + size, () => {});\n`;
  const sizes = (...names) => `export const sizes = ${JSON.stringify(names)};\n`;
  const files = { 'test/sizes.test.js': listed, 'src/sizes.js': sizes('small', 'large'), 'test/mul.test.js': '' };
  const world = await useWorld({ files: { ...maths(), ...files, ...config(`loops: { both: { steps: ${steps} } }`) } });

  for (const [change, reason] of [
    [write('src/add.js', BUGS.add), 'The steps leave new failures: adds.'],
    [write('src/sizes.js', sizes('small')), 'these no longer run: fits large.'],
  ] as const) {
    world.script(fixer([change]));
    expect(await world.leash(['run', 'both'])).toMatchObject({
      outcome: 'stopped',
      reason: expect.stringContaining(reason),
      steps: [{ outcome: 'proposed' }, { stop: 'needs-human' }],
    });
  }
  expect(world.repo.branches()).toEqual(['main']);
});

test('a step may leave tests red for `fix-tests` to fix', async () => {
  const world = await useWorld({
    files: {
      ...maths(),
      ...config(`
loops:
  rename:
    steps:
      - { id: rename, prompt: Rework add., allow: src/add.js }
      - { id: tests, needs: rename, uses: fix-tests }`),
    },
    script: fixer([write('src/add.js', BUGS.add)], [write('src/add.js', `// Reworked.\n${FIXES.add}`)]),
  });
  expect(await world.leash(['run', 'rename'])).toMatchObject({
    outcome: 'proposed',
    reason: 'Step rename passed the gate; fixed 1 real failure.',
  });
  expect(world.repo.git('rev-list', '--count', 'main..leash/rename/main')).toBe('2');
});

test.each(['fix-tests', 'triage'])('%s is not clean on a green suite while its `until` fails', async (uses) => {
  const steps = `[{ uses: ${uses}, until: test -e ready }, { needs: ${uses}, prompt: Announce it. }]`;
  const world = await useWorld({ files: { ...maths(), ...config(`loops: { mine: { steps: ${steps} } }`) } });
  expect(await world.leash(['run', 'mine'])).toMatchObject({
    exitCode: 1,
    reason: expect.stringContaining('`test -e ready` fails'),
    steps: [{ outcome: 'failing' }, { stop: 'edge' }],
  });
  expect(world.model.requests).toEqual([]);
  world.push({ ready: '' });
  expect(await world.leash(['run', 'mine'])).toMatchObject({ outcome: 'clean' });
});
