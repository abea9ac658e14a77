import { expect, onTestFinished, test } from 'vitest';
import { useMachine, useSupervisor } from '../../support/fixtures.ts';
import { MADE_UP_KEY, toolchain } from '../../support/machine.ts';
import { bash, hang, startModel } from '../../support/model.ts';
import { survivors } from '../../support/processes.ts';

test.each(['off', 'required'])(
  'stopped Claude Code prints its cost and leaves no child (sandbox: %s)',
  async (sandbox) => {
    const machine = useMachine({ path: [toolchain('main')] });
    const supervisor = await useSupervisor(machine, { sandbox });
    const workspace = await supervisor.workspace(await supervisor.tempDir('work'), 'agent');
    const sleepers = () => survivors(machine).filter(({ command }) => command === 'sleep 600');
    const stop = new AbortController();
    const replies = [bash('setsid sleep 600 >/dev/null 2>&1 & until grep -q sleep /proc/$!/comm; do :; done')];
    let before = [];
    const model = await startModel(() => {
      if (replies.length > 0) return replies.pop();
      before = sleepers();
      stop.abort();
      return hang();
    });
    onTestFinished(model.close);

    const { code, output } = await workspace.run({
      argv: ['claude', '-p', '--output-format=json', '--tools=Bash', '--allowedTools=Bash'],
      input: 'Start a service.',
      env: {
        ANTHROPIC_API_KEY: MADE_UP_KEY,
        ANTHROPIC_BASE_URL: model.url,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      },
      signal: stop.signal,
    });
    expect(output).toMatch('"total_cost_usd"');
    expect([code, before.length, sleepers().length]).toEqual([null, 1, 0]);
  },
);
