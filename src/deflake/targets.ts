// The unstable tests of a revision, worst first. Listing them runs nothing but the suite.
import { knownSettings, type WantedTest } from '../hunt/known-settings.ts';
import type { Revision } from '../loop/revision.ts';
import type { FoundTarget } from '../loop/step-kind.ts';
import { type Failure, isUnstable } from '../report/report.ts';
import { rankByHarm } from '../report/test-history.ts';
import type { TestCase } from '../runners/tests.ts';
import { failureOf } from '../triage/cases.ts';
import { isQuarantined } from '../triage/quarantine.ts';

type Known = WantedTest & Pick<Failure, 'evidence' | 'message'> & Partial<Pick<Failure, 'culprit' | 'introduced'>>;

// A flake may fail in another way each time, so no new message is a reason to pay for a parked one again.
const FINGERPRINT = 'unstable';

export async function findFlakes(at: Revision): Promise<FoundTarget[]> {
  const { quarantine, regressions } = at.context;
  const { run, failures } = await at.triage();
  const unstable = failures.filter(isUnstable);
  const remembered = regressions
    .map(({ failure }) => failure)
    .filter((failure) => isUnstable(failure) && !isQuarantined(quarantine, failure));
  const introduced = [...remembered, ...unstable].filter((failure) => failure.introduced);
  const known: Known[] = [...introduced, ...rankByHarm(quarantine), ...unstable];

  const targets = new Map<string, FoundTarget>();
  for (const wanted of known) {
    for (const { test } of knownSettings(wanted, run)) {
      const now = failures.find(({ id }) => id === test.id);
      if (targets.has(test.id) || (now && !isUnstable(now))) continue;
      const failure = { ...asFailure(wanted, test), quarantined: isQuarantined(quarantine, test) };
      const { id, name } = test;
      targets.set(id, {
        kind: 'flake',
        id,
        name,
        fingerprint: FINGERPRINT,
        failure,
        isFixable: true,
        fromEarlierStep: false,
      });
    }
  }
  return [...targets.values()];
}

function asFailure(known: Known, test: TestCase): Failure {
  const { evidence, message, condition, scope, polluter = null, culprit = null, introduced = null } = known;
  return failureOf(test, { class: 'flaky', evidence, message, condition, scope, polluter, culprit, introduced });
}
