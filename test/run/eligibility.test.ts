import { describe, expect, test } from 'vitest';
import { countAttempts } from '../../src/proposals/attempts.ts';
import { eligibilityOf } from '../../src/proposals/eligibility.ts';
import { emptyState } from '../../src/state/state.ts';

const NOTHING = { proposals: [], fixedByOpenProposals: [], inProgress: [], attempts: [], waiting: [], accepted: [] };
const AT_TIP = { targetBranch: 'main', remotePosition: 'tip' } as const;

describe.each(['test', 'flake', 'check'])('a target of kind %s', (kind) => {
  const target = { kind, id: 'a', name: 'a', fingerprint: 'one' };
  const namesake = { ...target, kind: kind === 'test' ? 'check' : 'test' };
  const proposal = (status, fixed = target) => ({
    proposals: [{ status, commits: [{ change: { targets: [fixed] } }] }],
  });
  const attempts = (runs, fields = {}) => ({ attempts: [{ ...target, runs, ...fields }] });

  test.each([
    ['an open fix that works', { fixedByOpenProposals: [target] }, 'proposed', 'proposed'],
    ['an open fix that no longer works', proposal('open'), 'eligible', 'eligible'],
    ['a run that is working on it', { inProgress: [target] }, 'in-progress', 'in-progress'],
    ['a fix that a person took over', proposal('adopted'), 'proposed', 'eligible'],
    ['a fix that a person closed', proposal('closed'), 'turned-down', 'eligible'],
    ['a closed fix of another kind of target', proposal('closed', namesake), 'eligible', 'eligible'],
    [
      'a closed repair after an upgrade',
      proposal('closed', { ...target, fromEarlierStep: true }),
      'eligible',
      'eligible',
    ],
    ['a merged fix', proposal('done'), 'eligible', 'eligible'],
    ['a test change that waits', { waiting: [target] }, 'waiting', 'eligible'],
    ['an accepted test change, though parked', { ...attempts(3), accepted: [target] }, 'eligible', 'eligible'],
    ['two failed runs', attempts(2), 'eligible', 'eligible'],
    ['three failed runs', attempts(3), 'parked', 'eligible'],
    ['three failed runs at an older error', attempts(3, { fingerprint: 'older' }), 'eligible', 'eligible'],
  ])('with %s', (_, record, usually, onRetry) => {
    const answers = [false, true].map((retry) => eligibilityOf(target, { ...NOTHING, ...record }, retry));
    expect(answers).toEqual([usually, onRetry]);
  });

  test('keeps its attempts through a run that did not look for its kind, and loses them once it is gone', () => {
    const state = emptyState();
    const run = (kinds, targets) => {
      const seen = { kinds, targets, paidInVain: targets, delivered: [], inOutage: [] };
      countAttempts(state, AT_TIP, seen, '2026-03-01T05:00:00Z');
      return state.attempts.map(({ runs }) => runs);
    };
    const counts = [run([kind], [target]), run([kind], [target]), run([namesake.kind], []), run([kind], [])];
    expect(counts).toEqual([[1], [2], [2], []]);
  });
});
