// Keeps the history of each unstable test, in quarantine and for a while after it has left.
import { historyOf, joinHistories, type TestHistory } from '../report/test-history.ts';
import type { QuarantineEntry } from '../state/quarantine.ts';
import type { State } from '../state/state.ts';
import { covers, isSame, type QuarantineObservations, resultSeenFor } from './quarantine.ts';

type Records = Pick<State, 'quarantine' | 'leftQuarantine'>;

/** An entry that a person added, or that is older than the histories, has none. */
function historyOrEmpty({ history, since }: QuarantineEntry): TestHistory {
  return history ?? { runs: 0, failures: 0, recent: '', firstSeen: since, lastSeen: null };
}

/** Adds one run to the histories. Call it before the run's new entries are added, since they bring their own. */
export function countRun(records: Records, observations: QuarantineObservations, at: string): void {
  const { unstable, hunted = [], reruns = [], isOrdinaryRun } = observations;
  for (const entry of records.quarantine) {
    const add = (run: 'p' | 'f' | ''): void => {
      entry.history = joinHistories(historyOrEmpty(entry), historyOf(run, at));
    };
    const result = resultSeenFor(entry, observations);
    if (result === 'passed') add('p');
    if (result === 'failed') add('f');
    const failedRerun = reruns.some((rerun) => rerun.failed && isSame(rerun, entry));
    if (failedRerun || hunted.some((test) => covers(entry, test))) add('');
  }
  if (!isOrdinaryRun) return;
  // Without its good runs, a test that comes back would seem to fail far more often than it does.
  for (const past of records.leftQuarantine.filter((past) => !unstable.some((test) => covers(past, test)))) {
    past.history = joinHistories(past.history, historyOf('p', at));
  }
}

/** A test that leaves has its history kept, and one that comes back gets it again. */
export function replaceQuarantine(records: Records, entries: readonly QuarantineEntry[], at: string): void {
  const { quarantine, leftQuarantine } = records;
  const left = quarantine
    .filter((entry) => !entries.some((other) => isSame(entry, other)))
    .flatMap(({ id, name, file, history }) => (history ? { id, name, file, history, at } : []));
  const waiting = new Set(leftQuarantine);
  records.quarantine = entries.map((entry) => {
    const before = quarantine.find((other) => isSame(entry, other));
    if (before) return before.history && !entry.history ? { ...entry, history: before.history } : entry;
    const past = [...waiting].find((other) => covers(other, entry) || covers(entry, other));
    if (!past) return entry;
    waiting.delete(past);
    return { ...entry, history: joinHistories(past.history, historyOrEmpty(entry)) };
  });
  records.leftQuarantine = [...waiting, ...left];
}
