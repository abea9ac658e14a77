// Comment commands that start no run. Each ends in one answer.
import type { ConfigSource } from '../../config/load.ts';
import { upsertComment } from '../../github/comments.ts';
import { parseConfig } from '../../recipes/index.ts';
import { createReport, type Report } from '../../report/report.ts';
import { statusMarkdown } from '../../report/status-views.ts';
import { summarise } from '../../report/summary.ts';
import { updateState } from '../../state/store.ts';
import { explain, LeashError } from '../../system/errors.ts';
import { helpText } from '../../triggers/commands.ts';
import type { Order } from '../../triggers/order.ts';
import type { Host } from '../host.ts';
import { statusOf } from './status.ts';
import { resumeLoops, stopLoops } from './stop.ts';

type ControlOrder = Exclude<Order, { kind: 'run' }>;

interface CommandReply {
  report: Report;
  /** Markdown to post instead of the report. */
  body?: string;
}

export async function runControlCommand(host: Host, config: ConfigSource, order: ControlOrder): Promise<Report> {
  const github = await host.github();
  if (!github) throw new LeashError('Leash needs a GitHub token to answer a command.');
  const answer = await answerTo(host, config, order).catch(
    (error: unknown): CommandReply => ({ report: createReport('error', explain(error)) }),
  );
  if (!answer) return createReport('skipped', 'This command has already been carried out.');
  await upsertComment(github, order.replyTo, { key: order.key, body: answer.body ?? summarise(answer.report) });
  return answer.report;
}

async function answerTo(host: Host, config: ConfigSource, order: ControlOrder): Promise<CommandReply | null> {
  if (order.kind === 'decline') return { report: createReport('skipped', order.reason) };
  const answered = createReport('clean', `Answered /loop-${order.kind}.`);
  if (order.kind === 'help') return { report: answered, body: helpText(parseConfig(config)) };
  if (order.kind === 'status') {
    return { report: answered, body: statusMarkdown(await statusOf(host, parseConfig(config), order.loop)) };
  }

  // A stop that is delivered again after a resume must not undo it.
  const isFirst = await updateState(host.repository, ({ events }) => {
    const isNew = !events.some(({ key }) => key === order.key);
    if (isNew) events.push({ key: order.key, at: new Date().toISOString() });
    return isNew;
  });
  if (!isFirst) return null;
  const loop = order.loop ?? null;
  return { report: await (order.kind === 'stop' ? stopLoops(host, loop, order.actor) : resumeLoops(host, loop)) };
}
