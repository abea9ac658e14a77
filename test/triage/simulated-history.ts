// Runs on the default branch over commits in memory: the triage, and then the comparison with the last green commit.
import { silent } from '../../src/report/progress.ts';
import type { Regression } from '../../src/state/regression.ts';
import type { Git } from '../../src/system/git.ts';
import { updateRegressions } from '../../src/triage/known-regressions.ts';
import { compareUnstableTests, type RegressionOptions } from '../../src/triage/regressions.ts';
import { triage } from '../../src/triage/triage.ts';
import { type Behaviour, passing, type SimulationOptions, seeded, simulate } from './simulated.ts';

const SET_UP_MS = 2000;

export const flakyAt = (rate: number, seed: string): Behaviour => {
  const random = seeded(seed);
  return () => random() >= rate;
};

/** `commits` says how the test "subject" behaves on c0, c1 and so on, or is null where it is absent. c0 was green. */
export function simulateHistory(commits: (Behaviour | null)[], options: SimulationOptions & { seed?: string } = {}) {
  const checkouts: ReturnType<typeof simulate>[] = [];
  const now = () => checkouts.reduce((sum, checkout) => sum + SET_UP_MS + checkout.now(), 0);
  const random = seeded(`coin ${options.seed}`);
  let known: Regression[] = [];

  function checkOut(behaves: Behaviour | null) {
    const checkout = simulate([...passing(20), ...(behaves ? [{ name: 'subject', behaves }] : [])], options);
    checkouts.push(checkout);
    return checkout.tests;
  }

  /** `first` is the subject's result in the run of the suite, where luck is not to decide that. */
  async function run(head: number, first?: 'fail' | 'pass', more: Partial<RegressionOptions> = {}) {
    const own = commits[head];
    const behaves: Behaviour = (setting) => (first && setting.count === 0 ? first === 'pass' : own(setting));
    const triaged = await triage(checkOut(own && behaves), { quarantined: [], progress: silent, now });
    const [start, opened] = [now(), checkouts.length];
    const log = Array.from({ length: head + 1 }, (_, back) => `c${head - back}`).join('\n');
    const { failures, observations, notes } = await compareUnstableTests(triaged, {
      ...{ head: `c${head}`, lastGreen: 'c0', known, quarantine: [], timeMs: 450_000, progress: silent, now, random },
      git: { text: async () => log } as unknown as Git,
      open: async (commit) => ({
        tests: checkOut(commits[Number(commit.slice(1))]),
        installed: async () => null,
        close: async () => {},
      }),
      deepen: async () => {},
      fetch: async () => {},
      ...more,
    });
    known = updateRegressions(known, observations);
    return {
      failure: failures[0],
      known,
      notes: notes.join(' '),
      ms: now() - start,
      setUps: checkouts.length - opened,
    };
  }
  return { run };
}
