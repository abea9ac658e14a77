import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useAgent, verifier } from '../../agent/rig.ts';
import { useMachine } from '../../support/fixtures.ts';
import { toolchain } from '../../support/machine.ts';
import { approve, bash, done, write } from '../../support/model.ts';

test('under bubblewrap the agent works, resumes and is checked, but cannot change its hook or leave its clone', async () => {
  const machine = useMachine({ path: [toolchain('main')] });
  const outside = join(machine.root, 'outside');
  const script = [
    bash(`for hook in "$CLAUDE_CONFIG_DIR"/../../hook_*/hook.mjs; do echo > $hook; done`),
    bash(`echo '{"disableAllHooks":true}' > "$CLAUDE_CONFIG_DIR/settings.json"; touch ${outside}`),
    done('Early.'),
    write('fixed', 'yes'),
    done('Really.'),
  ];
  const { run, dir, workspace, results, model } = await useAgent(
    ({ role, turn }) => (role === 'verifier' ? approve() : (script[turn] ?? done('Again.'))),
    { machine, supervision: { sandbox: 'required' } },
  );
  const reasonToContinue = async () =>
    (await workspace.run({ argv: ['test', '-f', 'fixed'] })).code === 0 ? null : 'Red.';

  const first = await run({ reasonToContinue });
  expect(first).toMatchObject({ end: 'finished', output: { summary: 'Really.' } });
  expect(results()[0].text).toContain('Read-only file system');
  expect(readFileSync(join(dir, 'fixed'), 'utf8')).toBe('yes');
  expect(existsSync(outside)).toBe(false);
  expect(await run({ resume: first.session })).toMatchObject({ output: { summary: 'Again.' } });
  expect(await run(verifier)).toMatchObject({ output: { advance: true } });
  expect(model.requests).toHaveLength(7);
});
