import { describe, expect, test } from 'vitest';
import { DAY, MINUTE } from '../../src/config/duration.ts';
import { recheck } from '../../src/hunt/recheck.ts';
import { silent } from '../../src/report/progress.ts';
import type { Failure } from '../../src/report/report.ts';
import { quarantineListing, rankQuarantine } from '../../src/report/unstable-tests.ts';
import { prune } from '../../src/state/prune.ts';
import { emptyState, stateSchema } from '../../src/state/state.ts';
import {
  observeHunt,
  observeQuarantine,
  type QuarantineObservations,
  updateQuarantine,
} from '../../src/triage/quarantine.ts';
import { addToQuarantine } from '../../src/triage/quarantine-by-name.ts';
import { countRun, replaceQuarantine } from '../../src/triage/quarantine-history.ts';
import { triage } from '../../src/triage/triage.ts';
import { type Behaviour, runs, simulate } from './simulated.ts';

const START = Date.UTC(2031, 3, 5);
const dateOf = (day: number) => new Date(START + day * DAY);
const timeOf = (day: number) => dateOf(day).toISOString();

/** One run a day, with the state stored and read again after each. */
function repository(releaseAfter: number) {
  const self = {
    state: emptyState(),
    day: 0,
    record(observations: QuarantineObservations) {
      const at = timeOf(self.day++);
      countRun(self.state, observations, at);
      replaceQuarantine(self.state, updateQuarantine(self.state.quarantine, observations, releaseAfter).entries, at);
      self.state = stateSchema.parse(JSON.parse(JSON.stringify(self.state)));
    },
    /** For each test a letter a day: `p` passes, and `f` fails once. */
    async live(days: Record<string, string>) {
      for (let day = 0; day < Object.values(days)[0].length; day++) {
        const specs = Object.entries(days).map(([name, letters]) => ({ name, behaves: runs(`${letters[day]}p`) }));
        const { tests, now } = simulate(specs);
        const seen = await triage(tests, { quarantined: self.state.quarantine, progress: silent, now });
        self.record(observeQuarantine(seen, self.state.quarantine, +dateOf(self.day)));
      }
    },
  };
  return self;
}

describe('history', () => {
  test('it counts every run, and keeps only the last 20 one by one', async () => {
    const repo = repository(30);
    await repo.live({ t: `ff${'p'.repeat(20)}fpp` });
    expect(repo.state.quarantine[0].history).toEqual({
      runs: 25,
      failures: 3,
      recent: `${'p'.repeat(17)}fpp`,
      firstSeen: timeOf(0),
      lastSeen: timeOf(22),
    });
  });

  test('a test that comes back gets its history again, with the good runs in between', async () => {
    const repo = repository(2);
    await repo.live({ t: 'fpppp' });
    expect(repo.state.quarantine).toEqual([]);
    await repo.live({ t: 'f' });
    expect(repo.state).toMatchObject({
      quarantine: [{ since: timeOf(5), history: { recent: 'fppppf', firstSeen: timeOf(0) } }],
      leftQuarantine: [],
    });
  });

  test('the histories of tests that have left are bounded in number and in time', async () => {
    const repo = repository(1);
    await repo.live({ t: 'fp' });
    const { state } = repo;
    state.leftQuarantine = Array(300).fill(state.leftQuarantine[0]);
    prune(state, dateOf(2));
    expect(state.leftQuarantine).toHaveLength(200);
    prune(state, dateOf(182));
    expect(state.leftQuarantine).toEqual([]);
  });

  test('the listing puts the most harmful first, with its trend and age', async () => {
    const repo = repository(30);
    repo.state.quarantine = addToQuarantine([], { name: 'unseen' }, START);
    await repo.live({
      rare: 'fppppppppppppppppppppf',
      fading: 'fffffffppppppppppppppp',
      growing: 'fpppppppppppppffffffff',
      young: 'pppppppppppppppppppffp',
    });
    const { rows } = quarantineListing(rankQuarantine(repo.state.quarantine, dateOf(22)));
    expect(rows.map(([name, , , ...rest]) => [name.exact, ...rest.slice(0, 3)])).toEqual([
      ['growing', '8 of the last 20, 9 of 22 in all', 'getting worse', '22 days'],
      ['fading', '5 of the last 20, 7 of 22 in all', 'getting better', '22 days'],
      ['young', '2 of 3', 'too few runs', '3 days'],
      ['rare', '1 of the last 20, 2 of 22 in all', 'no clear change', '22 days'],
      ['unseen', 'no runs yet', 'too few runs', '22 days'],
    ]);
  });
});

describe('a test that a hunt quarantined', () => {
  const condition = { timeZone: 'Pacific/Kiritimati' };
  const found = { id: 't', name: 't', file: 'a.test.js', class: 'flaky', reruns: [], message: '', evidence: '' };
  const finding = {
    ...found,
    polluter: null,
    reproduce: null,
    condition,
    scope: 'alone',
    rate: { failed: 2, runs: 8 },
  };

  function hunted() {
    const repo = repository(2);
    repo.record(observeHunt([finding as Failure], null, START));
    /** A run in which it passes as usual, and behaves so in its condition. Gives the number of reruns there. */
    async function run(behaves: Behaviour, timeMs = MINUTE) {
      const [usual, varied] = [simulate([{ name: 't' }]), simulate([{ name: 't', behaves }])];
      const tests = {
        ...usual.tests,
        under: (asked) => (asked.timeZone === condition.timeZone ? varied : usual).tests,
      };
      const { quarantine } = repo.state;
      const seen = await triage(tests, { quarantined: quarantine, progress: silent });
      const options = { run: seen.run, releaseAfter: 2, timeMs, progress: silent, now: varied.now };
      repo.record({ ...observeQuarantine(seen, quarantine, START), reruns: await recheck(quarantine, tests, options) });
      return varied.calls.alone;
    }
    return { repo, run };
  }

  test('ordinary passes do not release it', async () => {
    const { repo } = hunted();
    await repo.live({ t: 'ppppp' });
    expect(repo.state.quarantine).toMatchObject([{ passes: 0, history: { runs: 5, failures: 0 } }]);
  });

  test('it is released by as many passes in its condition as its rate needs', async () => {
    const { repo, run } = hunted();
    expect(await run(runs('p'))).toBe(6);
    expect(repo.state.quarantine).toMatchObject([{ passes: 1, rerunsPassed: 6 }]);
    expect(await run(runs('p'))).toBe(6);
    expect(repo.state.quarantine).toEqual([]);
  });

  test('a failure in its condition starts the count again, and is no failed build', async () => {
    const { repo, run } = hunted();
    await run(runs('p'));
    expect(await run(runs('ppf'))).toBe(3);
    expect(repo.state.quarantine).toMatchObject([
      { passes: 0, rerunsPassed: 0, history: { failures: 0, lastSeen: timeOf(2) } },
    ]);
  });

  test('too little time for its reruns delays the release', async () => {
    const { repo, run } = hunted();
    for (let day = 0; day < 3; day++) await run(runs('p'), 500);
    expect(repo.state.quarantine).toMatchObject([{ passes: 3, rerunsPassed: 6 }]);
  });
});
