import { expect, test } from 'vitest';
import { withoutAgent } from '../../src/loop/result.ts';
import { createReport } from '../../src/report/report.ts';
import { recordEvent } from '../../src/run/admit/refusals.ts';
import { releaseUntriedClaims } from '../../src/run/publish/release-claims.ts';
import { allClaims, keyForClaims } from '../../src/state/claims.ts';
import { emptyState } from '../../src/state/state.ts';

const [COMMENT, REBASE] = ['comment=7', 'rebase=abc'];
const request = { loop: 'babysit', trigger: 'schedule', key: keyForClaims([COMMENT, REBASE]) } as const;
const ticket = { request, admittedAt: '2026-03-01T05:00:00.000Z' };

const stepOf = (id) => (outcome, iterations, stop?) => ({
  ...withoutAgent({ id, needs: [] }, outcome, '', stop).report,
  iterations,
});
const [review, conflict] = [stepOf('babysit'), stepOf('rebase conflict 1')];

test.each([
  ['had no key', 'error', 0, [review('error', 0)], []],
  ['had no money', 'stopped', 0, [conflict('stopped', 0, 'spend')], []],
  ['was skipped by its `if`', 'skipped', 0, [], []],
  ['did it all', 'proposed', 1, [review('proposed', 1)], [COMMENT, REBASE]],
  ['was lost', 'error', 5, [], [COMMENT, REBASE]],
  ['was cut off in an iteration', 'stopped', 1, [review('stopped', 0, 'cancelled')], [COMMENT, REBASE]],
  ['failed at a conflict', 'stopped', 1, [conflict('stopped', 2, 'no-progress')], [REBASE]],
  ['met a conflict for a person', 'stopped', 0, [conflict('stopped', 0, 'needs-human')], [REBASE]],
  ['failed at the comment after a free rebase', 'stopped', 1, [review('stopped', 5, 'iterations')], [COMMENT]],
])('a run that %s keeps only what it tried', (_, outcome, spentUsd, steps, kept) => {
  const state = emptyState();
  recordEvent(state, request, new Date(ticket.admittedAt));
  releaseUntriedClaims(state, ticket, createReport(outcome, '', { spentUsd, steps }));
  expect([...allClaims(state)]).toEqual(kept);
});

test("publishing an unpaid run again leaves a later run's claims, and other events, alone", () => {
  const state = emptyState();
  const command = { ...request, key: 'comment:1' };
  recordEvent(state, request, new Date('2026-03-02T05:00:00Z'));
  recordEvent(state, command, new Date(ticket.admittedAt));
  for (const each of [request, command])
    releaseUntriedClaims(state, { ...ticket, request: each }, createReport('error', ''));
  expect(state.events).toHaveLength(2);
});
