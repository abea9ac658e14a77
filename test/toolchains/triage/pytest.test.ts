import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { silent } from '../../../src/report/progress.ts';
import { triage } from '../../../src/triage/triage.ts';
import { useMachine, useSupervisor } from '../../support/fixtures.ts';
import { toolchain } from '../../support/machine.ts';
import { openerFor } from '../../triage/real-project.ts';

test('a polluter in another file is named among its neighbours, with a command that shows it', async () => {
  const machine = useMachine({ path: [toolchain('main')] });
  const dir = machine.repository({
    'pytest.ini': '[pytest]\n',
    'test_a.py': `import os, pytest
@pytest.mark.parametrize("n", range(8))
def test_row(n):
    if n == 2: os.environ["CURRENCY"] = "USD"
`,
    'test_b.py': 'import os\ndef test_default():\n    assert "CURRENCY" not in os.environ\n',
  });
  const { open } = await openerFor(machine, await useSupervisor(machine), dir);
  const { tests } = await open(machine.git(dir, 'rev-parse', 'HEAD'));

  const { failures } = await triage(tests, { quarantined: [], progress: silent });
  expect(failures).toMatchObject([
    { file: 'test_b.py', class: 'order-dependent', polluter: expect.stringContaining('test_row[2]') },
  ]);
  const options = { cwd: dir, env: machine.env, extendEnv: false, reject: false };
  expect(execaSync('sh', ['-c', `${failures[0]?.reproduce}`], options).stdout).toContain('1 failed, 1 passed');
});
