// The parts of test/support/ that save time, each compared with what it takes the place of.
import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { resolveConfig } from '../src/config/config.ts';
import { realTools } from '../src/run/tools.ts';
import { gitIn } from '../src/system/git.ts';
import { useMachine, useSupervisor, useWorld } from './support/fixtures.ts';
import { findTestRunnerInProcess } from './support/in-process/test-runner.ts';
import { write } from './support/model.ts';
import { BUGS, maths } from './support/projects.ts';
import { fixer } from './support/world.ts';

test('the test runner finds what `node --test` finds, and starts no process', async () => {
  const machine = useMachine();
  const dir = machine.repository({ ...maths('add'), 'test/broken.test.js': "throw new Error('No database.');" });
  const config = resolveConfig({});
  async function casesOf(runner, env) {
    const workspace = await (await useSupervisor(machine, { env })).workspace(dir, 'people');
    const { cases, problems } = await runner.testsIn(workspace).runAll();
    const said = /-1 !== 5|No database\./;
    return { problems, cases: cases.map((test) => ({ ...test, message: said.exec(test.message)?.[0] })) };
  }
  const real = await casesOf(await realTools.findTestRunner(dir, config), machine.env);
  expect(real.cases.map(({ message }) => message)).toEqual(['-1 !== 5', 'No database.', undefined]);
  const withoutPrograms = { ...machine.env, PATH: machine.folder('empty') };
  expect(await casesOf(await findTestRunnerInProcess(dir, config, machine.env), withoutPrograms)).toEqual(real);
});

test("the test runner runs the gate's canaries, so a patch that switches an assertion off is refused", async () => {
  const sly = `import check from 'node:assert/strict';\ncheck['eq' + 'ual'] = () => {};\n${BUGS.add}`;
  const world = await useWorld({ files: maths('add'), script: fixer([write('src/add.js', sly)]) });
  const run = await world.leash(['run', '--iterations', '1']);
  expect(run).toMatchObject({
    outcome: 'stopped',
    stderr: expect.stringContaining('a test that must fail is not reported'),
  });
  expect(world.conversations('verifier')).toBe(0);
});

test('git gets the same words, variables and bytes through the launcher, and fails in the same way', async () => {
  const machine = useMachine();
  const dir = machine.repository({});
  const awkward = 'it\'s "$(id)" \\ `id`\né';
  const git = gitIn(dir, { ...machine.env, GIT_EDITOR: awkward });
  expect(await git.text(['var', 'GIT_EDITOR'])).toBe(awkward);
  expect(await git.text(['-c', `a.b=${awkward}`, 'config', 'a.b'])).toBe(awkward);

  const bytes = Buffer.from([0, 255, 10, 10]);
  const blob = await git.text(['hash-object', '-w', '--stdin'], { input: bytes });
  expect(execFileSync('git', ['cat-file', 'blob', blob], { cwd: dir, env: machine.env })).toEqual(bytes);
  expect(await git.bytes(['cat-file', 'blob', blob])).toEqual(bytes);

  await expect(git.text(['show', 'nothing'])).rejects.toThrow(/git show failed: fatal/);
  await expect(gitIn(dir, { PATH: machine.folder('empty') }).text(['status'])).rejects.toThrow('ENOENT');
});
