// What one replay came to and, for a miss, why and which config would mend it.
import type { Loop } from '../config/config.ts';
import { globMatcher } from '../gate/paths.ts';
import { isRed, type Outcome, type Report, type Stop } from '../report/report.ts';
import { listSome } from '../report/text.ts';
import type { BugFix } from './classify.ts';
import type { Replay } from './replay.ts';
import type { Candidate } from './split.ts';

export interface Entry {
  commit: string;
  subject: string;
  /** `proposed` only if the proposal fixes the tests that the commit fixed. */
  outcome: Outcome;
  iterations: number;
  spentUsd: number;
  seconds: number;
  /** Why it is a miss. Null if it is none. */
  reason: string | null;
  /** The config that would mend the miss, if any would. */
  remedy: string | null;
  /** What else the run reported as red, and the maintainers' change does not fix. */
  alsoFailing: string[];
}

export interface EntrySource extends Replay {
  candidate: Candidate;
  bugFix: BugFix;
  seconds: number;
  live: boolean;
  /** Whether the backtest's own cap left the run less than its usual limit. */
  isCapped: boolean;
  loop: Loop;
  protect: readonly string[];
}

const LIMITS: Partial<Record<Stop, string>> = { time: 'time', spend: 'usd', iterations: 'iterations' };

export function toEntry(source: EntrySource): Entry {
  const { candidate, report, bugFix, fixedIds, seconds } = source;
  const unfixed = report.failures.filter((failure) => isRed(failure) && !fixedIds.includes(failure.id));
  // A proposal may be only about a check, or about some of the tests.
  const isWhole =
    !unfixed.some(({ id, class: kind }) => kind === 'real' && isFixedBy(bugFix, id)) &&
    (bugFix.fixed.length === 0 || fixedIds.some((id) => isFixedBy(bugFix, id)));
  const outcome = report.outcome === 'proposed' && !isWhole ? 'failing' : report.outcome;
  const isMiss = outcome !== 'proposed';
  return {
    commit: candidate.commit,
    subject: candidate.subject,
    outcome,
    iterations: report.steps.reduce((sum, { iterations }) => sum + iterations, 0),
    spentUsd: report.spentUsd,
    seconds,
    reason: isMiss ? reasonOf(source) : null,
    remedy: isMiss ? remedyOf(source) : null,
    alsoFailing: unfixed.filter(({ id }) => !isFixedBy(bugFix, id)).map(({ name }) => name),
  };
}

function isFixedBy({ fixed }: BugFix, id: string): boolean {
  return fixed.some((test) => test.id === id);
}

export function stopOf({ steps }: Report): Stop | null {
  return steps.find(({ stop }) => stop !== null)?.stop ?? null;
}

function reasonOf({ report, bugFix, live, fixedIds }: EntrySource): string {
  const own = report.failures.filter(({ id }) => isFixedBy(bugFix, id));
  const [misread] = own.some((failure) => failure.class === 'real') ? [] : own;
  const stop = stopOf(report);
  const isCutOff = report.outcome === 'error' || stop === 'time';
  // A refusal is then about some other failure.
  if (misread && !isCutOff) return `Leash classed "${misread.name}" as ${misread.class}. ${misread.evidence}`;
  if (report.outcome === 'proposed') {
    const left = bugFix.fixed.filter(({ id }) => !fixedIds.includes(id)).map(({ name }) => name);
    return `Leash made a proposal, but it does not fix ${listSome(left, 3)}.`;
  }
  const refusal = report.steps.flatMap(({ tries }) => tries).at(-1)?.refusal;
  if (!refusal) return report.reason;
  // The maintainers' change gets one try, so running out of tries says nothing.
  return !live && stop === 'iterations' ? refusal : `${report.reason} The last refusal: ${refusal}`;
}

function remedyOf(source: EntrySource): string | null {
  const { report, live, bugFix, isCapped } = source;
  const stop = stopOf(report);
  if (stop === 'spend' && isCapped) return 'Raise --usd.';
  const limit = stop && (live || stop === 'time') && LIMITS[stop];
  if (limit) return `Raise \`limits.${limit}\`.`;
  if (bugFix.breaksSetUp) return 'If a `setup` command compiles the tests, move it to `tests.command` or to `checks`.';
  return !live && report.steps.some(({ tries }) => tries.length > 0) ? remedyForPaths(source) : null;
}

function remedyForPaths({ candidate, report, loop, protect }: EntrySource): string | null {
  const paths = candidate.fix.map(({ path }) => path);
  // No config lets a patch change these.
  if (paths.some((path) => path.startsWith('.github/'))) return null;

  const protecting = protect.filter((glob) => paths.some(globMatcher([glob], { nocase: true })));
  const isAllowed = globMatcher(loop.steps[0]?.allow ?? ['**']);
  const outside = paths.filter((path) => !isAllowed(path));
  const dropped = report.steps
    .flatMap(({ tries }) => tries.flatMap(({ leftOut = [] }) => leftOut))
    .flatMap(({ kind, path }) => (kind === 'test-edit' || kind === 'harness-edit' ? path : []));
  const remedies = [
    protecting.length > 0 && `Take ${listSome(protecting)} out of \`protect\`.`,
    outside.length > 0 && `Add ${listSome(outside)} to the step's \`allow\`.`,
    // The patch was never judged with these edits, so it may have been refused for something else.
    dropped.length > 0 &&
      `If the fix needs the edits that were left out, set \`edit-tests: ${JSON.stringify(dropped)}\` on the step.`,
  ];
  return remedies.filter(Boolean).join(' ') || null;
}
