// `mend-updates` with real npm, node:test and bubblewrap.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useRealWorld, useWorld } from '../../support/fixtures.ts';
import { toolchain } from '../../support/machine.ts';
import { bash, write } from '../../support/model.ts';
import { config, testFile } from '../../support/projects.ts';
import { ADAPTED, BOT_BRANCH, greeterProject, manifest, pushUpdate } from '../../support/updates.ts';
import { fixer } from '../../support/world.ts';

const RUN = ['run', 'mend-updates'];
const PROPOSAL = `leash/mend-updates/${BOT_BRANCH}`;

async function withUpdate(use: typeof useWorld | typeof useRealWorld, more = {}) {
  const world = await use({ files: more, path: [toolchain('main')] });
  const marker = join(world.machine.folder('outside'), 'installed');
  world.push(greeterProject(marker));
  const head = pushUpdate(world, manifest(2));
  world.repo.openPull({ head: BOT_BRANCH, author: 'dependabot[bot]' });
  return { world, marker, head };
}

test('the Action mends an update in the sandbox, and refuses a patch that takes it back', async () => {
  const older = { 'test/older.test.js': testFile('OLDER', 'assert.fail();') };
  const { world, marker, head } = await withUpdate(useRealWorld, older);
  const { repo, model, machine, dir } = world;
  world.script(fixer([bash('sed -i s/greeter-2/greeter-1/ package.json')], [write('src/greet.js', ADAPTED)]));
  const { outputs, log } = await world.action(repo.events.workflowDispatch(), { loop: 'mend-updates' });
  expect(outputs.outcome, log).toBe('proposed');
  expect(model.requests.some(({ prompt }) => prompt.includes('the update must stay as it is'))).toBe(true);
  expect(model.requests[0]?.prompt).not.toContain('OLDER');
  expect(repo.pulls.map(({ head, base }) => `${head} ${base}`)).toContain(`${PROPOSAL} ${BOT_BRANCH}`);
  expect([repo.sha(BOT_BRANCH), repo.git('diff', '--name-only', head, PROPOSAL)]).toEqual([head, 'src/greet.js']);
  expect(existsSync(marker)).toBe(false);

  // The control: outside the sandbox, the same install does leave the marker.
  machine.git(dir, 'switch', '--quiet', BOT_BRANCH);
  await world.leash(['run', 'triage']);
  expect(existsSync(marker)).toBe(true);
});

test('a rebase of the same update is free, and a newer version is paid for once', async () => {
  const { world } = await withUpdate(useWorld, { 'README.md': '' });
  const { repo, model } = world;
  // As npm would link it, in a fraction of the time.
  const setup = 'mkdir -p node_modules && ln -sfn ../$(grep -o vendor/greeter-. package.json) node_modules/greeter';
  world.push(config(`setup: ${setup}`));
  const rebase = (version: number) => {
    world.push({ 'README.md': repo.sha('main') });
    return pushUpdate(world, manifest(version));
  };
  rebase(2);
  world.script(fixer([write('src/greet.js', ADAPTED)]));
  expect(await world.leash(RUN)).toMatchObject({ outcome: 'proposed', branch: PROPOSAL });
  const paid = model.requests.length;
  expect(await world.leash(RUN)).toMatchObject({ outcome: 'clean' });
  const rebased = rebase(2);
  expect(await world.leash(RUN)).toMatchObject({ outcome: 'proposed', spentUsd: 0 });
  expect([repo.sha(`${PROPOSAL}~`), model.requests.length]).toEqual([rebased, paid]);

  rebase(3);
  world.script(fixer([]));
  expect((await world.leash([...RUN, '--iterations', '1'])).spentUsd).toBeGreaterThan(0);
  rebase(3);
  expect(await world.leash(RUN)).toMatchObject({
    spentUsd: 0,
    reason: expect.stringContaining('has had its paid run'),
  });
});

test('an update that `if` turns away waits, and one that cannot be set up is reported once', async () => {
  const { world } = await withUpdate(useWorld, { 'README.md': '' });
  world.push(config('loops: { mend-updates: { if: exit 1 } }'));
  expect(await world.leash(RUN)).toMatchObject({ outcome: 'skipped' });
  world.push(config('setup: exit 1'));
  expect(await world.leash(RUN)).toMatchObject({ outcome: 'failing', reason: expect.stringContaining('be set up') });
  expect([(await world.leash(RUN)).outcome, world.model.requests]).toEqual(['clean', []]);
});

test("a check that the update turns red gets its `fix`, in the sandbox and without the manifest's change", async () => {
  const { world, marker, head } = await withUpdate(useWorld, { 'README.md': '' });
  const run = 'grep -q greeter-1 package.json || grep -q tidy README.md';
  const fix = `touch ${marker}; echo tidy > README.md; echo >> package.json`;
  const setup = 'mkdir -p node_modules && ln -sfn ../vendor/greeter-1 node_modules/greeter';
  world.push(config(`setup: ${setup}\nchecks: [{ name: format, run: ${run}, fix: ${fix} }]`));
  const report = await world.leash(RUN);
  expect(report, report.reason).toMatchObject({ outcome: 'proposed', branch: PROPOSAL });
  expect(world.repo.git('diff', '--name-only', head, PROPOSAL)).toBe('README.md');
  expect([existsSync(marker), world.model.requests]).toEqual([false, []]);
});
