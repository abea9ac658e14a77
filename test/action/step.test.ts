// The Action as a workflow step: its inputs, outputs, log, summary and modes.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { useWorld } from '../support/fixtures.ts';
import { MADE_UP_KEY, writeFiles } from '../support/machine.ts';
import { config, FLAKE, maths } from '../support/projects.ts';
import { openPull } from './rig.ts';

test('workflow_dispatch runs fix-tests on the chosen branch, with every output, log groups and masks', async () => {
  const world = await useWorld({ files: maths('add') });
  const { repo, github } = world;
  openPull(world, maths());

  const event = repo.events.workflowDispatch({ ref: 'feature' });
  const { exitCode, outputs, log, stderr, summary } = await world.action(event, {}, { GITHUB_REF: event.payload.ref });

  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: '' });
  expect(Object.keys(outputs).sort()).toEqual(Object.keys(parse(readFileSync('action.yml', 'utf8')).outputs).sort());
  expect(outputs).toMatchObject({ outcome: 'clean', reason: 'The suite is green.', branch: '', 'spent-usd': '0.0000' });
  expect(JSON.parse(readFileSync(outputs.report, 'utf8'))).toMatchObject({ version: 1, tests: { passed: 2 } });
  expect(summary).toMatch(/^## ✅ Leash: clean\n\nThe suite is green\./);
  expect(log.match(/^::.*/gm)).toEqual([
    `::add-mask::${MADE_UP_KEY}`,
    `::add-mask::${github.tokens.actions}`,
    '::group::Running the tests',
    '::endgroup::',
  ]);
  expect(world.state()?.history).toMatchObject([{ loop: 'fix-tests', targetBranch: 'feature', trigger: 'manual' }]);
});

test('a culprit far behind is found, though the clone starts with one commit', async () => {
  const world = await useWorld({ files: maths() });
  const culprit = world.push(maths('add'));
  for (let made = 0; made < 40; made++) world.machine.commit(world.dir, {});
  world.push({});

  const { outputs } = await world.action(world.repo.events.workflowDispatch(), { 'anthropic-api-key': '' });
  expect(JSON.parse(readFileSync(outputs.report, 'utf8'))).toMatchObject({ failures: [{ name: 'adds', culprit }] });
});

test('bad inputs fail the step with the cause, and events that are not for Leash are skipped', async () => {
  const world = await useWorld({ files: maths() });
  const cases = [
    ['workflow_dispatch', { mode: 'fix' }, '', 'error', 'one of run, triage, test'],
    ['workflow_dispatch', { loop: 'fix-test' }, '', 'error', 'Did you mean'],
    ['workflow_dispatch', { order: '{"kind":"dance"}' }, '', 'error', 'the same version'],
    ['workflow_dispatch', { phase: 'work' }, '', 'error', 'needs the input `tickets`'],
    ['workflow_dispatch', { runs: 'free' }, '', 'error', 'needs `phase: work`'],
    ['merge_group', { commit: 'a'.repeat(40) }, '', 'error', 'needs `mode: test`'],
    ['merge_group', { mode: 'test', commit: 'main' }, '', 'error', 'must be a full SHA'],
    ['push', { loop: 'fix-tests' }, 'refs/heads/leash/fix-tests/main', 'skipped', 'own branches'],
    ['push', { loop: 'fix-tests' }, 'refs/tags/v1', 'skipped', 'refs/tags/v1 is not one'],
    ['pull_request_target', {}, '', 'skipped', 'Use pull_request'],
  ] as const;
  for (const [name, inputs, GITHUB_REF, outcome, reason] of cases) {
    expect(await world.action({ name, payload: {} }, inputs, { GITHUB_REF })).toMatchObject({
      exitCode: outcome === 'error' ? 1 : 0,
      outputs: { outcome, reason: expect.stringContaining(reason) },
      summary: expect.stringContaining(outcome),
    });
  }
  expect([world.github.writes(), world.state()]).toEqual([[], null]);
});

test("`triage` and `test` run the checkout under the default branch's config and quarantine, and write nothing", async () => {
  const world = await useWorld({ files: { ...maths(), ...FLAKE } });
  const { repo, github, dir } = world;
  const inputs = { 'github-token': github.tokens.readOnly, 'anthropic-api-key': '' };
  const step = (mode: string) => {
    writeFiles(world.env.HOME, { wobbles: '' });
    return world.action({ name: 'push', payload: {} }, { mode, ...inputs }, { GITHUB_WORKSPACE: dir });
  };
  writeFiles(dir, config('tests: { runner: node, command: node --test test/add.test.js }\n'));

  expect(await step('triage')).toMatchObject({ exitCode: 0, summary: expect.stringMatching(/Flaky.*`wobbles`/s) });
  expect(await step('test')).toMatchObject({ exitCode: 1, outputs: { outcome: 'failing' } });
  expect([github.writes(), world.state()]).toEqual([[], null]);

  writeFiles(world.env.HOME, { wobbles: '' });
  await world.action(repo.events.workflowDispatch(), { loop: 'triage' });
  expect(await step('test')).toMatchObject({ exitCode: 0, outputs: { outcome: 'clean' } });
});
