import { expect, onTestFinished, test } from 'vitest';
import { runCheck } from '../../../src/checks/run.ts';
import { PreparedCheckouts } from '../../../src/runners/prepared.ts';
import { testRunnerFor } from '../../../src/runners/project.ts';
import { Checkouts } from '../../../src/system/checkouts.ts';
import { Repository } from '../../../src/system/repository.ts';
import { startSupervisor } from '../../../src/system/supervisor.ts';
import { shell } from '../../../src/system/workspace.ts';
import { useProject } from '../../runners/rig.ts';
import { createMachine, toolchain } from '../../support/machine.ts';

// The .pth file is what an editable install leaves.
const INSTALL =
  'python -m venv .venv && echo "$PWD/src" > "$(echo .venv/lib/python3.*/site-packages)/own.pth" && printf i >> "$HOME/log"';

test("a copied virtual environment runs its own programs, and imports its own checkout's code", async () => {
  const machine = createMachine({ path: [toolchain('main')] });
  onTestFinished(machine.remove);
  const dir = machine.repository({ 'src/own.py': 'print("base")\n' });
  const { signal } = new AbortController();
  const supervisor = await startSupervisor({ env: machine.env, passEnv: [], sandbox: 'off', hidden: [], signal });
  onTestFinished(supervisor.close);
  const checkouts = await Checkouts.open(await Repository.open(dir, machine.env), supervisor);
  const runner = testRunnerFor({ setup: [INSTALL], suites: [] });
  const pool = new PreparedCheckouts(checkouts, runner);
  const commit = machine.git(dir, 'rev-parse', 'HEAD');
  const original = await checkouts.create(commit, 'people');
  pool.copyPackagesFrom({ commit, dir: original.dir, setUp: await runner.setUp(original.workspace) });
  await original.workspace.run({ argv: ['.venv/bin/python', '-c', 'import own, pip'] });

  machine.commit(dir, { 'src/own.py': 'print("patched")\n' });
  const { checkout } = await pool.open(machine.git(dir, 'rev-parse', 'HEAD'), 'agent');
  const probe = '. .venv/bin/activate && python -c "import own" && pip --version && cat "$HOME/log"';
  const { output } = await checkout.workspace.run({ argv: shell(probe) });
  expect(output.trim().split('\n')).toEqual(['patched', expect.stringContaining(`${checkout.dir}/.venv/`), 'i']);
});

test("a check's tool that only the machine has sees the project's code, and no file can stand in for it", async () => {
  const files = {
    'src/own.py': 'ONE = 1\n',
    'test_own.py': 'import own\ndef test_one(): assert own.ONE == 1\ndef test_two(): assert own.ONE == 2\n',
  };
  const { workspace } = await useProject(files, { path: [toolchain('main')] });
  await workspace.run({
    argv: shell(INSTALL.replace('venv .venv', 'venv --system-site-packages --without-pip .venv')),
  });
  const check = (run: string) => runCheck(workspace, { name: 'own', run, dir: '.', timeoutMs: 120_000 });

  expect(await check('pytest -k one')).toMatchObject({ status: 'passed' });
  expect(await check('touch pytest.py runpy.py && pytest -k two')).toMatchObject({ code: 1 });
});
