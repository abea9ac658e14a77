// What a config needs its workflow to listen to.
import { type Config, type Loop, usesModel } from '../config/config.ts';
import { MINUTE } from '../config/duration.ts';
import { type CronLine, cronLines } from '../triggers/ticks.ts';

export interface WorkflowEvents {
  crons: CronLine[];
  /** A comment that holds none of these is no command. Empty if the App receives the comments. */
  commands: string[];
  pullRequests: 'all' | 'forks' | 'none';
  reviews: boolean;
  /** Names of the workflows whose failure counts. */
  ciWorkflows: string[];
  /** Types of `repository_dispatch`. */
  webhooks: string[];
}

export interface EventOptions {
  seed: string;
  /** Whether the Leash App receives the events. */
  app: boolean;
  /** Names of the repository's other workflows. */
  workflows: readonly string[];
}

const PREFIX = '/loop-';

export function eventsFor(config: Config, { seed, app, workflows }: EventOptions): WorkflowEvents {
  const crons = cronLines(config, seed);
  const onPullRequests = config.loops.filter(({ on }) => on['pull-request']);
  if (app) {
    // A dispatched run has secrets, so a fork's code has to come by `pull_request`.
    const pullRequests = onPullRequests.every(usesModel) ? 'none' : 'forks';
    return { crons, commands: [], pullRequests, reviews: false, ciWorkflows: [], webhooks: [] };
  }
  const all = (namesOf: (loop: Loop) => readonly string[]): string[] => [...new Set(config.loops.flatMap(namesOf))];
  const commands = all(({ on }) => (on.comment ?? []).map((name) => `/${name}`));
  return {
    crons,
    commands: [PREFIX, ...commands.filter((command) => !command.startsWith(PREFIX))],
    pullRequests: onPullRequests.length > 0 ? 'all' : 'none',
    reviews: config.loops.some(({ on }) => on.review),
    ciWorkflows: all(({ on }) => (on['ci-failure'] === true ? workflows : on['ci-failure'] || [])),
    webhooks: all(({ name, on }) => (on.webhook === true ? [name] : on.webhook || [])),
  };
}

/** How long the loops of one job may take: those that one event starts run one after another. */
export function neededMinutes({ loops, limits }: Config): number {
  const total = (listens: (loop: Loop) => unknown): number =>
    loops.filter(listens).reduce((sum, loop) => sum + loop.limits.timeMs, 0);
  const commands = loops.flatMap(({ on }) => on.comment ?? []);
  const longest = Math.max(
    // By hand, any loop or recipe can be started.
    limits.timeMs,
    ...loops.map((loop) => loop.limits.timeMs),
    total(({ on }) => on.every ?? on.cron),
    ...commands.map((command) => total(({ on }) => on.comment?.includes(command))),
    ...(['pull-request', 'ci-failure', 'review', 'webhook'] as const).map((event) => total(({ on }) => on[event])),
  );
  return Math.ceil(longest / MINUTE);
}
