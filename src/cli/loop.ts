// `leash loop`.

import { loopNames } from '../config/config.ts';
import type { Triggers } from '../config/schema.ts';
import type { FreshJob } from '../requests/job.ts';
import type { RunRequest } from '../requests/request.ts';
import { runInForeground } from '../run/local/foreground.ts';
import { loopFor, nameOfTask } from '../run/plan.ts';
import { LeashError } from '../system/errors.ts';
import { splitInterval } from '../triggers/interval.ts';
import type { RepeatTrigger } from '../triggers/repeat.ts';
import { configOf, hostHere } from './checkout.ts';
import type { Invocation } from './invocation.ts';
import { runOnHead } from './runs.ts';
import { type Result, showInterim } from './terminal.ts';

export interface LoopOptions {
  watch?: string;
  if?: string;
  usd?: number;
}

export async function loop(cli: Invocation, words: string[], options: LoopOptions): Promise<Result> {
  const { everyMs, prompt = 'maintain' } = splitInterval(words);
  if (everyMs !== undefined && options.watch) throw new LeashError('Give an interval or --watch, not both.');
  const host = await hostHere(cli);
  const config = await configOf(host);
  const isNamed = loopNames(config).includes(prompt);
  if (isNamed && options.if) throw new LeashError(`--if goes with a prompt. Give ${prompt} its \`if\` in the config.`);

  const task = { kind: 'task', prompt, if: options.if } as const;
  const jobFor = (watchOutput?: string): FreshJob => {
    if (!isNamed) return { ...task, watchOutput };
    return watchOutput === undefined ? { kind: 'steps' } : { kind: 'message', text: watchOutput };
  };
  const request: RunRequest = { loop: isNamed ? prompt : nameOfTask('loop', task), trigger: 'manual', job: jobFor() };
  const { on, caps } = loopFor(config, request);
  const wake = wakeOf(everyMs ? { every: everyMs } : { ...on, watch: options.watch ?? on.watch });
  const report = await runInForeground(host, config, {
    loop: request.loop,
    wake,
    totalUsd: options.usd ?? caps.usdPerDay,
    async runOnce(stoppable, usdLeft, wokenBy) {
      const ran = await runOnHead(
        stoppable,
        {
          ...request,
          trigger: wokenBy === undefined ? 'schedule' : 'watch',
          job: jobFor(wokenBy),
          selfPaced: wake === 'self-paced',
          budgetUsd: usdLeft,
        },
        cli.tools,
      );
      showInterim(cli, ran.report);
      return ran;
    },
  });
  return { report };
}

function wakeOf({ watch, every, cron, timezone }: Triggers): RepeatTrigger {
  if (watch) return { watch };
  if (cron) return { cron, timezone };
  return typeof every === 'number' ? { everyMs: every } : 'self-paced';
}
