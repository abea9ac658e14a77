import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { useRealWorld } from '../../support/fixtures.ts';
import { MADE_UP_KEY } from '../../support/machine.ts';
import { write } from '../../support/model.ts';
import { FIXES, maths } from '../../support/projects.ts';
import { fixer } from '../../support/world.ts';
import { runWorkflow } from './rig.ts';

test("the manual's one-step workflow turns a red suite into a pull request, on a schedule and on Node 24", async () => {
  const [, workflow = ''] = /## One step.*?```yaml\n(.*?)```/s.exec(readFileSync('docs/workflow.md', 'utf8')) ?? [];
  const files = { ...maths('add'), '.github/workflows/leash.yml': workflow };
  const world = await useRealWorld({ files, script: fixer([write('src/add.js', FIXES.add)]) });
  const { repo, github } = world;
  const head = repo.sha('main');

  const { exitCode, output, jobs } = await runWorkflow(world, repo.events.schedule('17 5 * * *'));

  expect({ exitCode, jobs }, output).toEqual({ exitCode: 0, jobs: ['leash'] });
  expect(repo.pulls).toMatchObject([{ state: 'open', head: 'leash/fix-tests/main', base: 'main' }]);
  expect(repo.file('src/add.js', 'leash/fix-tests/main')).toBe(FIXES.add);
  expect(repo.sha('main')).toBe(head);
  expect(github.requests.find(({ line }) => /^POST .*\/pulls$/.test(line))?.userAgent).toMatch(/Node\.js\/24\b/);
  expect(world.state()).toMatchObject({ leases: [], history: [{ trigger: 'schedule', outcome: 'proposed' }] });
  expect(output).not.toContain(MADE_UP_KEY);
});
