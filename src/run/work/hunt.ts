// The stages that look for unstable tests beyond those that one run of the suite shows.
import type { Hunt } from '../../hunt/hunt.ts';
import { wayOf } from '../../hunt/known-settings.ts';
import type { PlannedStep } from '../../loop/step-kind.ts';
import { type Failure, isRed, isUnstable } from '../../report/report.ts';
import { listSome, oneLine, plural } from '../../report/text.ts';
import { updateRegressions, withoutRegressions } from '../../triage/known-regressions.ts';
import { isQuarantined, observeHunt } from '../../triage/quarantine.ts';
import { compareUnstableTests } from '../../triage/regressions.ts';
import type { Triage } from '../../triage/triage.ts';
import { interrupted } from './collect.ts';
import { comparisonOptions } from './regressions.ts';
import type { Findings, Run } from './run.ts';

/** The rest is for the comparison with the last green commit, and for the loop's other steps. */
const SHARE_OF_TIME = 0.5;
const DEFAULT_RUNS = 200;
/** A suite that was written for one order can yield hundreds of findings, and the quarantine must not swallow it. */
const MOST_QUARANTINED = 20;

export async function huntIfAsked(run: Run, found: Findings): Promise<Partial<Findings>> {
  const { loop, steps, context } = run;
  const { suite } = found;
  const step = steps.find(({ kind }) => kind.findUnstable);
  if (!step || !suite) return {};
  if (suite.massFailure) return { notes: [...found.notes, 'No hunt was made, because much of the suite is failing.'] };
  const hunt = await huntInFreshCheckout(run, step);
  if (!hunt) return {};

  // The hunt knows more about a test than the triage did, except how it fares on an earlier commit.
  const findings = hunt.failures.filter(isUnstable).flatMap((finding) => {
    const seen = suite.failures.find(({ id }) => id === finding.id);
    if (seen && (isRed(seen) || isKnownRegression(run, found, seen))) return [];
    return {
      ...finding,
      introduced: seen?.introduced ?? null,
      quarantined: isQuarantined(context.quarantine, finding),
    };
  });
  const reported = { suite: withFailures(suite, findings), notes: [...found.notes, ...notesOn(hunt, suite)] };
  return hunt.interruption ? interrupted({ ...found, ...reported }, loop, hunt.interruption, run) : reported;
}

/** A stage of its own, so that the findings are reported even if the time runs out here. */
export async function quarantineHunted(run: Run, found: Findings): Promise<Partial<Findings>> {
  const { ticket, steps } = run;
  const { suite, notes, regressions = { remembered: [], forgotten: [] } } = found;
  if (!suite || suite.massFailure || !steps.some(({ kind }) => kind.findUnstable)) return {};
  if (ticket.upstream !== null) return { notes: [...notes, 'A hunt quarantines tests only on the default branch.'] };

  const hunted = suite.failures.filter(
    (failure) => failure.scope !== undefined && !isKnownRegression(run, found, failure),
  );
  const leftOut = hunted.filter(({ quarantined }) => !quarantined).slice(MOST_QUARANTINED);
  const tooMany = `One hunt quarantines at most ${MOST_QUARANTINED} tests, so it only reports ${plural(leftOut.length, 'other')}.`;
  const admitted = hunted
    .filter((one) => !leftOut.includes(one))
    .map((one) => ({ ...one, way: wayOf(one, suite.run) }));
  const compared = await compareUnstableTests(
    { ...suite, failures: admitted },
    { ...(await comparisonOptions(run)), known: [] },
  );
  const { remembered } = compared.observations;
  return {
    suite: withFailures(suite, compared.failures),
    regressions: { ...regressions, remembered: [...regressions.remembered, ...remembered] },
    observations: withoutRegressions(observeHunt(compared.failures, found.observations, Date.now()), remembered),
    notes: [
      ...notes,
      ...(leftOut.length > 0 ? [tooMany] : []),
      ...compared.notes.filter((note) => !suite.notes.includes(note)),
    ],
  };
}

/** It has a comparison of its own, which may take several runs, and the hunt must not cut that short. */
function isKnownRegression({ ticket }: Run, { regressions }: Findings, { id }: Failure): boolean {
  const known = regressions ? updateRegressions(ticket.regressions, regressions) : ticket.regressions;
  return known.some(({ failure }) => failure.id === id);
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

function withFailures(suite: Triage, newer: readonly Failure[]): Triage {
  const byId = new Map([...suite.failures, ...newer].map((failure) => [failure.id, failure]));
  return { ...suite, failures: [...byId.values()] };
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
