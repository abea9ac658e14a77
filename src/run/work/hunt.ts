// The stage that looks for unstable tests beyond those that one run of the suite shows.
import type { Hunt } from '../../hunt/hunt.ts';
import type { PlannedStep } from '../../loop/step-kind.ts';
import { type Failure, isRed, isUnstable } from '../../report/report.ts';
import { listSome, oneLine, plural } from '../../report/text.ts';
import { isQuarantined, observeHunt } from '../../triage/quarantine.ts';
import type { Triage } from '../../triage/triage.ts';
import { interrupted } from './collect.ts';
import type { Findings, Run } from './run.ts';

/** The rest is for the comparison with the last green commit, and for the loop's other steps. */
const SHARE_OF_TIME = 0.5;
const DEFAULT_RUNS = 200;
/** A suite that was written for one order can yield hundreds of findings, and the quarantine must not swallow it. */
const MOST_QUARANTINED = 20;

export async function huntIfAsked(run: Run, found: Findings): Promise<Partial<Findings>> {
  const { ticket, loop, steps, context } = run;
  const { suite } = found;
  const step = steps.find(({ kind }) => kind.findUnstable);
  if (!step || !suite) return {};
  if (suite.massFailure) return { notes: [...found.notes, 'No hunt was made, because much of the suite is failing.'] };
  const hunt = await huntInFreshCheckout(run, step);
  if (!hunt) return {};

  const findings = hunt.failures
    .filter((finding) => isUnstable(finding) && !suite.failures.some((seen) => seen.id === finding.id && isRed(seen)))
    .map((finding) => ({ ...finding, quarantined: isQuarantined(context.quarantine, finding) }));
  const reported = { suite: withFindings(suite, findings), notes: [...found.notes, ...notesOn(hunt, suite)] };
  if (hunt.interruption) return interrupted({ ...found, ...reported }, loop, hunt.interruption, run);
  if (ticket.upstream !== null) {
    return { ...reported, notes: [...reported.notes, 'A hunt quarantines tests only on the default branch.'] };
  }

  const leftOut = findings.filter(({ quarantined }) => !quarantined).slice(MOST_QUARANTINED);
  const tooMany = `One hunt quarantines at most ${MOST_QUARANTINED} tests, so it only reports ${plural(leftOut.length, 'other')}.`;
  const admitted = findings.filter((finding) => !leftOut.includes(finding));
  return {
    suite: reported.suite,
    notes: [...reported.notes, ...(leftOut.length > 0 ? [tooMany] : [])],
    observations: observeHunt(admitted, found.observations, Date.now()),
  };
}

/** In the commit's own checkout, a test that trips over what the triage left behind would seem never to pass. */
async function huntInFreshCheckout({ context, base }: Run, step: PlannedStep): Promise<Hunt | undefined> {
  const { kind, limits, runs = DEFAULT_RUNS } = step;
  const { prepared, runner, progress, deadline } = context;
  const { checkout, close } = await prepared.open(base.commit, 'people');
  try {
    const timeMs = Math.min(limits.timeMs, (deadline - Date.now()) * SHARE_OF_TIME);
    return await kind.findUnstable?.(runner, checkout.workspace, { runs, timeMs, progress });
  } finally {
    await close();
  }
}

/** The hunt knows more about a test than the triage did, except how it fares on an earlier commit. */
function withFindings(suite: Triage, findings: readonly Failure[]): Triage {
  const failures = new Map(suite.failures.map((failure) => [failure.id, failure]));
  for (const finding of findings) {
    failures.set(finding.id, { ...finding, introduced: failures.get(finding.id)?.introduced ?? null });
  }
  return { ...suite, failures: [...failures.values()] };
}

/** What fails only in the hunt, and is not unstable, can be neither excused nor fixed. So it is a note, and not red. */
function notesOn({ failures, notes }: Hunt, suite: Triage): string[] {
  const others = failures.filter((one) => !isUnstable(one) && !suite.failures.some(({ id }) => id === one.id));
  const described = listSome(others.map(({ name, evidence }) => `${oneLine(name)} (${evidence})`));
  return [
    ...(others.length > 0 ? [`The hunt also saw failures that it cannot quarantine: ${described}.`] : []),
    ...notes.filter((note) => !suite.notes.includes(note)),
  ];
}
