// What is going on in a repository, from its state.

import type { Config } from '../../config/config.ts';
import { DAY } from '../../config/duration.ts';
import { getWorkflowState } from '../../github/workflow.ts';
import { changesOf } from '../../proposals/admitted-run.ts';
import { isParked } from '../../proposals/attempts.ts';
import type { Status } from '../../report/status.ts';
import { commandToAccept } from '../../report/test-change.ts';
import { oneLine } from '../../report/text.ts';
import { daysSince, rankQuarantine } from '../../report/unstable-tests.ts';
import { messageIn } from '../../requests/job.ts';
import { isParkedMessage } from '../../state/inbox.ts';
import { expireLeases, MONTH, spendIn } from '../../state/ledger.ts';
import { isStoppedWith, pauseOn } from '../../state/pauses.ts';
import type { State } from '../../state/state.ts';
import { commandToApply, readState } from '../../state/store.ts';
import { nullIfExpected } from '../../system/errors.ts';
import { isDead } from '../../system/liveness.ts';
import { isQuarantined } from '../../triage/quarantine.ts';
import { isOverdue, nextTime } from '../../triggers/schedule.ts';
import { roundingNotes } from '../../triggers/ticks.ts';
import { type Host, scheduleSeedOf } from '../host.ts';

const RUNS_SHOWN = 10;
const DAYS_CHARTED = 14;
const WORKFLOW_WARNINGS = {
  inactive: 'GitHub has disabled the workflow leash.yml after 60 idle days. Enable it again under Actions.',
  disabled: 'The workflow leash.yml is disabled, so no schedule or event starts a run. Enable it under Actions.',
};

/** Writes nothing: a run that has vanished is shown as the next admission will record it. */
export async function statusOf(host: Host, config: Config, only?: string): Promise<Status> {
  const now = new Date();
  const state = await readState(host.repository);
  expireLeases(state, now, isDead);
  const isShown = ({ loop }: { loop: string }): boolean => (only ?? loop) === loop;
  const schedules = schedulesOf(state, config, now, scheduleSeedOf(host)).filter(isShown);
  const quiet = schedules
    .filter(({ quiet }) => quiet)
    .map(({ loop }) => `The schedule of ${loop} has gone quiet: a run is long overdue. Check the workflow.`);
  return {
    warnings: [...(await workflowWarnings(host)), ...quiet, ...roundingNotes(config)],
    regressions: regressionsIn(state, now),
    paused: state.pauses,
    live: state.leases
      .filter((lease) => isStoppedWith(lease, only ?? null))
      .map(({ process, trigger, fixes, messageId, ...shown }) => withTarget(shown)),
    foreground: state.foreground.map(({ process, id, ...shown }) => shown),
    schedules,
    spend: {
      day: { ...spendIn(state, DAY, now), capUsd: config.caps.usdPerDay },
      month: { ...spendIn(state, MONTH, now), capUsd: config.caps.usdPerMonth },
      daily: dailySpend(state, now),
    },
    proposals: state.proposals
      .filter(isShown)
      .filter(({ status }) => status === 'open' || status === 'adopted')
      .map((proposal) => {
        const { loop, targetBranch: target, branch, status, pullRequest } = proposal;
        return {
          loop,
          target,
          branch,
          adopted: status === 'adopted',
          pullRequest: pullRequest?.url ?? null,
          fixes: changesOf(proposal).flatMap(({ targets }) => targets).length,
        };
      }),
    parked: state.attempts
      .filter(isParked)
      .map(({ name, targetBranch: target, runs, at }) => ({ name, target, runs, at })),
    testChanges: state.kept
      .filter(isShown)
      .flatMap(({ loop, targetBranch: target, waiting }) =>
        waiting ? { loop, target, files: waiting.files, command: commandToAccept(loop) } : [],
      ),
    quarantine: rankQuarantine(state.quarantine, now),
    savedPatches: state.saved.map((patch) => ({
      loop: patch.loop,
      target: patch.targetBranch,
      at: patch.at,
      command: commandToApply(patch, host.repository),
    })),
    inbox: state.inbox.filter(isShown).map((message) => ({
      loop: message.loop,
      target: message.targetBranch,
      at: message.at,
      parked: isParkedMessage(message),
      text: oneLine(message.request.guidance ?? messageIn(message.request.job) ?? ''),
    })),
    recent: state.history.filter(isShown).slice(-RUNS_SHOWN).reverse().map(withTarget),
  };
}

/** The JSON interface calls the branch `target`. */
function withTarget<T extends { targetBranch: string }>({
  targetBranch,
  ...rest
}: T): Omit<T, 'targetBranch'> & { target: string } {
  return { ...rest, target: targetBranch };
}

/** Those that are certain come first. One that a person has quarantined is listed there. */
function regressionsIn({ regressions, quarantine }: State, now: Date): Status['regressions'] {
  return regressions
    .filter(({ failure }) => !isQuarantined(quarantine, failure))
    .map(({ failure, comparedWith, since }) => ({ ...failure, comparedWith, since, ageDays: daysSince(since, now) }))
    .toSorted((a, b) => Number(b.introduced) - Number(a.introduced));
}

function schedulesOf(state: State, { loops }: Config, now: Date, seed: string): Status['schedules'] {
  return loops
    .filter(({ on }) => on.every !== undefined || on.cron !== undefined)
    .map((loop) => {
      const record = state.schedules.find((entry) => entry.loop === loop.name);
      const nextAt = nextTime(loop, record, now, seed)?.toISOString() ?? null;
      const isPaused = pauseOn(state, loop.name) !== undefined;
      return {
        loop: loop.name,
        nextAt,
        quiet: !isPaused && isOverdue(loop, record, now, seed),
        reason: isPaused ? 'paused' : (record?.pace?.reason ?? null),
      };
    });
}

function dailySpend({ ledger }: State, now: Date): Status['spend']['daily'] {
  return Array.from({ length: DAYS_CHARTED }, (_, index) => {
    const date = new Date(+now - (DAYS_CHARTED - 1 - index) * DAY).toISOString().slice(0, 10);
    return { date, usd: ledger.filter(({ at }) => at.startsWith(date)).reduce((sum, { usd }) => sum + usd, 0) };
  });
}

async function workflowWarnings(host: Host): Promise<string[]> {
  const github = await host.github();
  // The rest of the status is worth having without the permission to read workflows.
  const workflow = github && (await getWorkflowState(github).catch(nullIfExpected));
  return workflow === 'inactive' || workflow === 'disabled' ? [WORKFLOW_WARNINGS[workflow]] : [];
}
