// Of the jobs and matrix cells that run tests, which one Leash follows.
import type { Suite } from '../../runners/project.ts';
import type { Draft } from './draft.ts';
import { mayFail } from './jobs.ts';
import { describeCell } from './matrix.ts';
import { selectionOf } from './suites.ts';
import type { TestCall } from './test-calls.ts';

const UNUSUAL =
  /nightly|beta|alpha|canary|\bnext\b|\bdev\b|\brc|\btip\b|\bhead\b|pypy|graal|\d\.\d+t\b|\barm|aarch64|musl|(experimental|allow[\w-]*) true|\b(msrv|min|minimal|minimum|lowest|oldest)\b/i;

/** The first wins a tie. `detected` is what Leash would run without CI. */
export function bestOf(drafts: readonly Draft[], detected: readonly Suite[]): Draft | undefined {
  const ranked = drafts.map((draft) => ({ draft, penalties: penaltiesOf(draft, detected) }));
  ranked.sort((one, other) => one.penalties.map((value, at) => value - (other.penalties[at] ?? 0)).find(Boolean) ?? 0);
  return ranked[0]?.draft;
}

/** From the weightiest down. */
function penaltiesOf({ job, tests, toolchains, gaps }: Draft, detected: readonly Suite[]): number[] {
  const isDetected = tests.some(({ runner, dir }) =>
    detected.some((suite) => suite.dir === dir && (runner === undefined || suite.runner === runner)),
  );
  // A detected command may start with what its script builds first.
  const isSame = tests.some(
    ({ command }) => command && detected.some((suite) => ` ${suite.command}`.endsWith(` ${command}`)),
  );
  const words = `${job.id.replaceAll('_', ' ')} ${describeCell(job.cell)} ${Object.values(toolchains).join(' ')}`;
  return [
    !job.guardsChanges,
    mayFail(job) || UNUSUAL.test(words),
    !isDetected,
    detected.length === 0 && tests.every(({ runner }) => runner === undefined),
    /e2e|integration|browser|bench|fuzz|example|smoke|compat|release|publish|deploy|docs/i.test(
      `${job.path} ${job.id}`,
    ),
    !isSame,
    // Leash follows one job, so one that runs only some of the tests would hide the others.
    tests.every((test) => selectionOf(test) !== '') && !tests.some((test) => isOwnSelection(test, detected)),
    gaps,
    tests.every(({ command }) => command === undefined),
    /cov|lint/i.test(`${job.path} ${job.id}`),
    -currencyOf(toolchains),
  ].map(Number);
}

function isOwnSelection(test: TestCall, detected: readonly Suite[]): boolean {
  return detected.some(({ command }) => selectionOf({ ...test, command }) === selectionOf(test));
}

/** Higher for a newer version. Node's odd and newest releases are short-lived, and count for little. */
function currencyOf({ node, python, go, rust, java }: Draft['toolchains']): number {
  const version = node ?? python ?? go ?? rust ?? java ?? '0';
  if (/^(stable|lts\/\*)$/.test(version)) return Number.MAX_SAFE_INTEGER;
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  return node !== undefined && major % 2 === 1 ? major : major * 1000 + minor;
}
