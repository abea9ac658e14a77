// How a run ended that answers only for flaky tests, if it proposed nothing and no step failed.
import type { FixEligibility } from '../../proposals/eligibility.ts';
import { isRed } from '../../report/report.ts';
import { plural } from '../../report/text.ts';
import type { Conclusion } from '../outcome.ts';
import { type Findings, failuresIn } from './run.ts';

const AGAIN = '`--retry` or a comment command tries again.';

const PASSED_OVER: Partial<Record<FixEligibility, (tests: string) => string>> = {
  proposed: (tests) => `A repair is already proposed for ${tests}.`,
  'in-progress': (tests) => `Another run is working on ${tests}.`,
  waiting: (tests) => `A person has yet to accept the change for ${tests}.`,
  'turned-down': (tests) => `A person closed the repair of ${tests}. ${AGAIN}`,
  parked: (tests) => `Three runs could not repair, and so parked, ${tests}. ${AGAIN}`,
};

export function concludeOnFlakes(found: Findings): Conclusion {
  const eligibilities = (found.targets ?? []).map(found.eligibilityOf);
  const passedOver = Object.entries(PASSED_OVER).map(([eligibility, sentence]) => {
    const { length } = eligibilities.filter((each) => each === eligibility);
    return length > 0 && sentence(plural(length, 'flaky test'));
  });
  const red = failuresIn(found).filter(isRed);
  const steady = red.filter((failure) => failure.class === 'real').length;
  const sentences = [
    eligibilities.length === 0 && 'There is no flaky test to repair.',
    eligibilities.includes('eligible') && found.results.at(-1)?.report.reason,
    ...passedOver,
    steady > 0 &&
      `What fails every time is not flaky, so ${plural(steady, 'failure')} got no repair. \`leash run\` fixes those.`,
    red.length > steady &&
      `The run is still red with ${plural(red.length - steady, 'failure')} that no patch was made for.`,
  ];
  const outcome = red.length > 0 ? 'failing' : eligibilities.length > 0 ? 'skipped' : 'clean';
  return { outcome, reason: sentences.filter(Boolean).join(' ') };
}
