// The status as tables, the same for a terminal and for Markdown.
import type { Cell, Listing } from './listing.ts';
import type { SpendWindow, Status } from './status.ts';
import { money, utcMinute } from './text.ts';
import { quarantineListing, regressionListing } from './unstable-tests.ts';

const exact = (text: string): Cell => ({ exact: text });

export function listings(status: Status): Listing[] {
  const spend = (label: string, { spentUsd, reservedUsd, capUsd }: SpendWindow): Cell[] => [
    label,
    ...[spentUsd, reservedUsd, capUsd].map(money),
  ];
  const all: Listing[] = [
    regressionListing(status.regressions),
    {
      title: 'Paused',
      header: ['Loop', 'By', 'Since'],
      rows: status.paused.map(({ loop, by, at }) => [
        loop === null ? 'all loops' : exact(loop),
        exact(by),
        utcMinute(at),
      ]),
    },
    {
      title: 'Live runs',
      header: ['Loop', 'Branch', 'Where', 'Since', 'Reserved'],
      rows: status.live.map((run) => [
        exact(run.loop),
        exact(run.target),
        exact(run.where),
        utcMinute(run.startedAt),
        money(run.reservedUsd),
      ]),
    },
    {
      title: 'Foreground loops',
      header: ['Loop', 'Runs', 'Where', 'Expires', 'Budget'],
      rows: status.foreground.map((loop) => [
        exact(loop.loop),
        loop.cadence,
        exact(loop.where),
        utcMinute(loop.expiresAt),
        money(loop.totalUsd),
      ]),
    },
    {
      title: 'Next runs',
      header: ['Loop', 'Next', 'Remark'],
      rows: status.schedules.map(({ loop, nextAt, quiet, reason }) => [
        exact(loop),
        nextAt ? utcMinute(nextAt) : 'never',
        quiet ? 'gone quiet' : (reason ?? ''),
      ]),
    },
    {
      title: 'Spend, estimated at API list prices',
      header: ['Window', 'Spent', 'Reserved', 'Cap'],
      rows: [spend('24 hours', status.spend.day), spend('30 days', status.spend.month)],
    },
    {
      title: 'Open proposals',
      header: ['Loop', 'Onto', 'Where', 'Tests fixed'],
      rows: status.proposals.map((each) => [
        exact(each.loop),
        exact(each.target),
        each.pullRequest ? { link: each.pullRequest } : exact(each.branch),
        `${each.fixes}`,
      ]),
    },
    {
      title: 'Waiting messages',
      header: ['Loop', 'Branch', 'Since', 'Status', 'Message'],
      rows: status.inbox.map(({ loop, target, at, parked, text }) => [
        exact(loop),
        exact(target),
        utcMinute(at),
        parked ? 'parked' : 'waiting',
        text,
      ]),
    },
    {
      title: 'Test changes that wait for a person',
      header: ['Files', 'Branch', 'To accept'],
      rows: status.testChanges.map(({ files, target, command }) => [
        exact(files.join(', ')),
        exact(target),
        exact(command),
      ]),
    },
    {
      title: 'Parked failures',
      header: ['Test', 'Branch', 'Runs', 'Last tried'],
      rows: status.parked.map(({ name, target, runs, at }) => [exact(name), exact(target), `${runs}`, utcMinute(at)]),
    },
    quarantineListing(status.quarantine),
    {
      title: 'Patches of stopped runs',
      header: ['Loop', 'Branch', 'To apply'],
      rows: status.savedPatches.map(({ loop, target, command }) => [exact(loop), exact(target), exact(command)]),
    },
    {
      title: 'Recent runs',
      header: ['When', 'Loop', 'Branch', 'Outcome', 'Spent', 'Reason'],
      rows: status.recent.map((run) => [
        utcMinute(run.at),
        exact(run.loop),
        exact(run.target),
        run.outcome,
        money(run.spentUsd),
        run.reason,
      ]),
    },
  ];
  return all.filter(({ rows }) => rows.length > 0);
}
