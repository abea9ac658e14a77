// Reads from a project's workflows how its tests are run. It runs nothing, and whatever it cannot read is left out.
import { glob } from 'tinyglobby';
import { configFile } from '../../config/schema.ts';
import { LeashError, messageOf } from '../../system/errors.ts';
import { firstOfEach } from '../../system/groups.ts';
import { OWN_WORKFLOWS } from '../plan.ts';
import { Documents } from './documents.ts';
import { type Draft, draftOf } from './draft.ts';
import { jobsOf, MAX_JOBS_IN_A_FILE } from './jobs.ts';
import { describeCell } from './matrix.ts';
import { bestOf } from './ranking.ts';
import type { CiReading, LeftOut } from './reading.ts';
import { settingsOf, tryDetect } from './settings.ts';
import { selectionOf } from './suites.ts';

/** Null if the project has no workflow but Leash's own. */
export async function readCi(root: string): Promise<CiReading | null> {
  const paths = await glob('.github/workflows/*.{yml,yaml}', { cwd: root, ignore: OWN_WORKFLOWS });
  if (paths.length === 0) return null;
  const read = paths.sort().flatMap((path) => draftsIn(new Documents(root), path));
  const drafts = read.filter((each) => 'job' in each);
  const unread = firstOfEach(
    read.filter((each) => 'why' in each),
    ({ what }) => what,
  );
  const detected = (await tryDetect(root, []))?.suites ?? [];
  const best = bestOf(drafts, detected);
  if (!best) return { found: null, leftOut: unread };

  const { path, id, cell } = best.job;
  const cells = drafts.filter(({ job }) => job.path === path && job.id === id);
  // Where detection finds nothing, one cell's part of the tests is better than none.
  const draft =
    detected.length === 0 && best.tests.every(({ dir }) => dir === '.') ? best : withoutOwnShare(best, cells);
  const { settings, leftOut } = await settingsOf(root, draft);
  const [issue] = configFile.safeParse(settings).error?.issues ?? [];
  if (issue) {
    const why = `\`${issue.path.join('.')}\` in the config could not hold what it does.`;
    return { found: null, leftOut: [{ what: `the job \`${id}\` of ${path}`, why }, ...unread] };
  }
  const job = { workflow: path, id, cell: describeCell(cell) };
  return { found: { job, settings }, leftOut: [...draft.leftOut, ...leftOut, ...unread] };
}

function draftsIn(documents: Documents, path: string): (Draft | LeftOut)[] {
  const read: (Draft | LeftOut)[] = [];
  try {
    let count = 0;
    for (const job of jobsOf(documents, path)) {
      if (++count > MAX_JOBS_IN_A_FILE) throw new LeashError(`it has more than ${MAX_JOBS_IN_A_FILE} jobs`);
      const each = 'why' in job ? job : draftOf(documents, job);
      if (each) read.push(each);
    }
  } catch (error) {
    // Whatever went wrong, the other workflows and detection still serve.
    read.push({ what: read.length > 0 ? `the rest of ${path}` : path, why: `It cannot be read: ${messageOf(error)}.` });
  }
  return read;
}

/** Where a matrix shares the tests out among its cells, one cell's command would hide the rest of them. */
function withoutOwnShare(draft: Draft, cells: Draft[]): Draft {
  const shareOf = ({ tests: [test] }: Draft): string => `${test?.dir} ${test && selectionOf(test)}`;
  if (cells.every((cell) => shareOf(cell) === shareOf(draft))) return draft;
  const dirs = firstOfEach([...draft.tests, ...cells.flatMap(({ tests }) => tests)], ({ dir }) => dir);
  const why = 'Each cell of the matrix runs a part of the tests. The test command is detected instead.';
  return {
    ...draft,
    tests: dirs.map((test) => ({ ...test, command: undefined })),
    leftOut: [...draft.leftOut, { what: 'the arguments of the test command', why }],
  };
}
