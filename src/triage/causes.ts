// Decides whether the code or its environment makes a test fail, by running that test on earlier commits.
import { DAY } from '../config/duration.ts';
import { OUTSIDE } from '../report/failures.ts';
import type { Failure } from '../report/report.ts';
import { shortSha } from '../report/text.ts';
import type { Tests } from '../runners/tests.ts';
import { groupBy } from '../system/groups.ts';
import { failedIn } from './cases.ts';
import { type HistoryFinding, type HistoryOptions, searchHistory } from './culprit.ts';
import { ENDED_OUTAGE } from './ended-outage.ts';
import { findMissing } from './missing.ts';
import { statesIn } from './test-commit.ts';

export interface CauseOptions extends Omit<HistoryOptions, 'lastGreen'> {
  /** `installed` is as `TestRunner.installedIn` gave it then. A record from an older Leash has none. */
  lastGreen: { commit: string; installed?: string | null } | null;
  /** The checkout in which the failures were seen. */
  tests: Tests;
  /** Whether the project installs dependencies whose versions no lockfile holds. */
  isUnpinned(): Promise<boolean>;
  /** Whether a person wants a fix even if the environment seems to be the cause. */
  isOverruled?(failure: Failure): boolean;
}

/** `noCulprit` says why there is none, where the evidence does not. */
type Diagnosis = Pick<Failure, 'class' | 'culprit' | 'introduced'> & { evidence: string; noCulprit?: string };

// Nobody leaves a test red for longer. One that was added earlier did pass once, so the cause lies elsewhere.
const RECENTLY_ADDED_MS = 14 * DAY;

/** Looks into each real failure. It stays `real`, with its culprit if there is one, or becomes `environment`. */
export async function findCauses(
  failures: readonly Failure[],
  options: CauseOptions,
): Promise<{ failures: Failure[]; notes: string[] }> {
  // One that fails only in a certain way has been compared with the last green commit in that way.
  const real = new Set(failures.filter((failure) => failure.class === 'real' && !failure.way).map(({ id }) => id));
  const cases = failedIn(options.run).filter(({ id }) => real.has(id));
  if (cases.length === 0) return { failures: [...failures], notes: [] };

  const findings = await searchHistory(cases, { ...options, lastGreen: options.lastGreen?.commit ?? null });
  // An earlier commit may have passed only because an outage had ended by then.
  const stateNow = await statesIn(
    options.tests,
    cases.filter(({ id }) => findings.get(id)?.kind !== 'green-fails'),
    1,
  );

  const causes = new Map<Failure, Diagnosis>();
  for (const failure of failures) {
    const finding = findings.get(failure.id);
    if (!finding) continue;
    const isOver = stateNow.get(failure.id) === 'passes';
    causes.set(failure, isOver ? OVER : unlessOverruled(await causeOf(failure, finding, options), failure, options));
  }
  const withCause = (failure: Failure): Failure => {
    const cause = causes.get(failure);
    if (!cause) return failure;
    const evidence = `${failure.evidence} ${cause.evidence}`.trim();
    return {
      ...failure,
      class: cause.class,
      culprit: cause.culprit,
      // The base may have passed only because the outage had ended.
      introduced: cause === OVER ? null : (failure.introduced ?? cause.introduced),
      evidence,
    };
  };
  return { failures: failures.map(withCause), notes: culpritNotes(causes) };
}

const OVER: Diagnosis = { ...ENDED_OUTAGE, culprit: null, introduced: null };

function unlessOverruled(cause: Diagnosis, failure: Failure, { isOverruled }: CauseOptions): Diagnosis {
  if (cause.class !== 'environment' || !isOverruled?.(failure)) return cause;
  return {
    ...cause,
    class: 'real',
    introduced: null,
    evidence: `${cause.evidence} A person asked for a fix all the same.`,
  };
}

async function causeOf(failure: Failure, finding: HistoryFinding, options: CauseOptions): Promise<Diagnosis> {
  switch (finding.kind) {
    case 'passed-earlier': {
      const evidence = `It passes on ${shortSha(finding.passesOn)}, here and now.`;
      return { class: 'real', introduced: true, evidence, culprit: finding.culprit, noCulprit: finding.whyNot };
    }
    case 'green-fails':
      return causeOutside(failure, finding.installed, options);
    case 'never-passed':
      return causeWithoutControl(failure, finding, options);
    case 'not-in-commit':
      return { class: 'real', culprit: null, introduced: null, evidence: '', noCulprit: finding.whyNot };
  }
}

/** The last green commit fails too, so no commit is to blame. A patch can still adapt the code to a new release. */
async function causeOutside(failure: Failure, installed: string | null, options: CauseOptions): Promise<Diagnosis> {
  const { commit = '', installed: then } = options.lastGreen ?? {};
  const control = `It also fails on ${shortSha(commit)}, which was green`;
  const known = { culprit: null, introduced: false };
  if (then !== undefined && then !== installed) {
    return { ...known, class: 'real', evidence: `${control}. The installed dependencies have ${OUTSIDE} since then.` };
  }
  if (then === undefined && !findMissing(failure) && (await options.isUnpinned())) {
    return {
      ...known,
      class: 'real',
      evidence: `${control}. No lockfile holds its dependencies, so they may have ${OUTSIDE}.`,
    };
  }
  const compared = then ? ', with the same dependencies' : '';
  return { ...known, class: 'environment', evidence: `${control}${compared}. ${adviceOn(failure)}` };
}

async function causeWithoutControl(
  failure: Failure,
  { added, sinceGreen, whyNot }: Extract<HistoryFinding, { kind: 'never-passed' }>,
  options: CauseOptions,
): Promise<Diagnosis> {
  const weaker = 'No earlier commit was seen to pass it, so this is weaker evidence.';
  const introduced = sinceGreen || null;
  if (findMissing(failure)) {
    return { class: 'environment', culprit: null, introduced, evidence: `${adviceOn(failure)} ${weaker}` };
  }
  const known = { class: 'real', introduced, evidence: weaker } as const;
  if (added === null) return { ...known, culprit: null, noCulprit: whyNot };
  const doubt = sinceGreen ? null : await doubtAboutBlaming(added, options);
  if (doubt === null) return { ...known, culprit: added };
  const evidence = `It fails even on ${shortSha(added)}, which added it, so ${doubt} ${weaker}`;
  return { ...known, culprit: null, evidence };
}

/** Words to follow "so". Null if the commit that added a test which has never passed is to blame for it. */
async function doubtAboutBlaming(commit: string, { git, head, isUnpinned }: CauseOptions): Promise<string | null> {
  const seconds = Number(await git.text(['show', '--no-patch', '--no-show-signature', '--format=%ct', commit]));
  const neverPassed = 'it may never have passed.';
  if (Date.now() - seconds * 1000 < RECENTLY_ADDED_MS) {
    if (commit === head || !(await isUnpinned())) return null;
    return `${neverPassed} No lockfile holds its dependencies, so a new release of one could also be the cause.`;
  }
  if (commit !== head) return `something may have ${OUTSIDE}.`;
  return `${neverPassed} That commit is old, so a newer dependency or tool could also be the cause.`;
}

function adviceOn(failure: Failure): string {
  const missing = findMissing(failure);
  if (missing) return `This machine seems to lack ${missing.what}. ${missing.remedy}`;
  return 'A service may be down, or a variable, a tool or the time of day may differ. Run again later, or provide what it needs with `setup` or `env`.';
}

function culpritNotes(causes: ReadonlyMap<Failure, Diagnosis>): string[] {
  const misses = [...causes].flatMap(([{ name }, { noCulprit }]) => (noCulprit ? { name, noCulprit } : []));
  return groupBy(misses, ({ noCulprit }) => noCulprit).map(([first, ...more]) => {
    const others = more.length > 0 ? ` and ${more.length} more` : '';
    return `The culprit was not found for ${first?.name}${others}: ${first?.noCulprit}.`;
  });
}
