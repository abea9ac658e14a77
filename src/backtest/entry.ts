// What one replay came to and, for a miss, why and which config would mend it.
import type { Loop } from '../config/config.ts';
import { globMatcher } from '../gate/paths.ts';
import type { Outcome, Report, Stop } from '../report/report.ts';
import { listSome } from '../report/text.ts';
import type { TestCase } from '../runners/tests.ts';
import type { Candidate } from './split.ts';

export interface Entry {
  commit: string;
  subject: string;
  /** `proposed` only if the proposal fixes the tests that the commit fixed. */
  outcome: Outcome;
  iterations: number;
  spentUsd: number;
  seconds: number;
  stop: Stop | null;
  /** Why it is a miss. Null if it is none. */
  reason: string | null;
  /** The config that would mend the miss, if any would. */
  remedy: string | null;
  /** The real failures that the run reported, and that the maintainers' change does not fix. */
  alsoFailing: string[];
}

export interface EntrySource {
  candidate: Candidate;
  report: Report;
  fixed: readonly TestCase[];
  seconds: number;
  live: boolean;
  loop: Loop;
  protect: readonly string[];
}

const LIMITS: Partial<Record<Stop, string>> = { time: 'time', spend: 'usd', iterations: 'iterations' };

export function toEntry(source: EntrySource): Entry {
  const { candidate, report, fixed, seconds } = source;
  const unfixed = fixed.filter(({ name }) => report.remaining.includes(name));
  const outcome = report.outcome === 'proposed' && unfixed.length > 0 ? 'failing' : report.outcome;
  const isMiss = outcome !== 'proposed';
  const others = report.failures.filter(
    ({ id, class: kind }) => kind === 'real' && !fixed.some((test) => test.id === id),
  );
  return {
    commit: candidate.commit,
    subject: candidate.subject,
    outcome,
    iterations: report.steps.reduce((sum, { iterations }) => sum + iterations, 0),
    spentUsd: report.spentUsd,
    seconds,
    stop: isMiss ? stopOf(report) : null,
    reason: isMiss ? reasonOf(source) : null,
    remedy: isMiss ? remedyOf(source) : null,
    alsoFailing: others.map(({ name }) => name).filter((name) => report.remaining.includes(name)),
  };
}

function stopOf({ steps }: Report): Stop | null {
  return steps.find(({ stop }) => stop !== null)?.stop ?? null;
}

function reasonOf({ report, fixed, live }: EntrySource): string {
  const refusal = report.steps.flatMap(({ tries }) => tries).at(-1)?.refusal;
  if (refusal && live) return `${report.reason} The last refusal: ${refusal}`;
  // The maintainers' change gets one try, so running out of tries says nothing.
  if (refusal) return report.outcome === 'error' ? `${report.reason} ${refusal}` : refusal;
  const misread = report.failures.find(
    ({ id, class: kind }) => kind !== 'real' && fixed.some((test) => test.id === id),
  );
  return misread ? `Leash classed "${misread.name}" as ${misread.class}. ${misread.evidence}` : report.reason;
}

function remedyOf(source: EntrySource): string | null {
  const { report, live, fixed } = source;
  const stop = stopOf(report);
  const limit = stop && (live || stop === 'time') && LIMITS[stop];
  if (limit) return `Raise \`limits.${limit}\`.`;
  if (report.outcome === 'error' && fixed.length === 0) {
    return 'If `setup` compiles the tests, move that command to `tests.command` or to `checks`.';
  }
  return !live && report.steps.some(({ tries }) => tries.length > 0) ? remedyForPaths(source) : null;
}

function remedyForPaths({ candidate, report, loop, protect }: EntrySource): string | null {
  const paths = candidate.fix.map(({ path }) => path);
  const workflows = paths.filter((path) => path.startsWith('.github/'));
  if (workflows.length > 0)
    return 'None. No patch may change .github/, so a person has to make that part of the change.';

  const protecting = protect.filter((glob) => paths.some(globMatcher([glob], { nocase: true })));
  const isAllowed = globMatcher(loop.steps[0]?.allow ?? ['**']);
  const outside = paths.filter((path) => !isAllowed(path));
  const dropped = report.steps
    .flatMap(({ tries }) => tries.flatMap(({ leftOut = [] }) => leftOut))
    .flatMap(({ kind, path }) => (kind === 'test-edit' || kind === 'harness-edit' ? path : []));
  const remedies = [
    protecting.length > 0 && `Take ${listSome(protecting)} out of \`protect\`.`,
    outside.length > 0 && `Add ${listSome(outside)} to the step's \`allow\`.`,
    dropped.length > 0 && `Set \`edit-tests: ${JSON.stringify(dropped)}\` on the step.`,
  ];
  return remedies.filter(Boolean).join(' ') || null;
}
