// The gate's first two stages: the patch rules, then the clean room. No model takes part.
import { posix } from 'node:path';
import type { TestCase } from '../runners/tests.ts';
import type { Trees } from '../system/trees.ts';
import { matchesIn, readEdits } from './edits.ts';
import type { Examination, Submission } from './examination.ts';
import { type Layout, layoutOf } from './layout.ts';
import { checkPatch, editedTests, type Refusal } from './patch.ts';
import { type Lab, type Room, withRoom } from './room.ts';
import { signsIn } from './signs.ts';
import { type Exhibit, Trial } from './trial.ts';
import { isManifest } from './upgrade.ts';

export type { Examination, Lab, Submission };

const MAX_FILES_FOR_SIGNS = 50;
// A script after an interpreter's name, or one that is started as `./script`.
const PROGRAM = /(?:\b(?:node|tsx|bash|sh|python3?) +(?:\.\/)?|(?:^|[;&|] *)\.\/)([\w./-]+)/g;

export async function examine(lab: Lab, submission: Submission): Promise<Examination> {
  const { trees } = lab.checkouts;
  const { base, tree, rules, until } = submission;
  const refusal = await checkPatch(trees, base, tree, rules, lab.secrets, until);
  if (refusal) return refused(refusal);

  const exhibit = await exhibitOf(trees, submission);
  const signs = [...(await signsOf(trees, exhibit)), ...checkerSigns(exhibit)];
  const hold = async (room: Room): Promise<Examination> => {
    const trial = new Trial(lab, exhibit, room);
    const reason = await trial.objection();
    const caveats = [...new Set(trial.findings.caveats)];
    return { ...trial.findings, caveats, signs, refusal: reason ? { stage: 'clean-room', reason, paths: [] } : null };
  };
  return withRoom(lab, base, exhibit.fix, hold, (message) =>
    refused({
      stage: 'clean-room',
      reason: `With the patch, a clean checkout cannot be set up. ${message}`,
      paths: [],
    }),
  );
}

function refused(refusal: Refusal): Examination {
  return { refusal, mended: [], red: [], after: null, results: '', caveats: [], signs: [] };
}

async function exhibitOf(trees: Trees, submission: Submission): Promise<Exhibit> {
  const { base, tree, rules, tests } = submission;
  const layout = await layoutOf(trees, base, rules);
  const changed = (await trees.changes(base, tree)).map(({ path }) => path);
  const withheld = tests && !rules.editTests ? changed.filter((path) => layout.isTestSide(path)) : [];
  const fix = withheld.length > 0 ? await trees.restore(tree, base, withheld) : tree;
  const testless: TestCase[] = [];
  for (const target of tests?.targets ?? []) {
    if (await isTestless(trees, base, layout, target)) testless.push(target);
  }
  const edited = await editedTests(trees, base, tree, rules);
  return { ...submission, layout, changed, withheld, fix, edited, testless };
}

/** Whether a target stands for a Rust library or a Go package that has no tests of its own. */
async function isTestless(trees: Trees, base: string, { paths }: Layout, { kind, file }: TestCase): Promise<boolean> {
  if (kind !== 'file' || file === null) return false;
  if (file.endsWith('.rs')) {
    const testAttribute = await trees.git.attempt(['grep', '-qF', 'test]', base, '--', posix.dirname(file)]);
    return !testAttribute.ok;
  }
  const sources = [...paths].filter((path) => path.endsWith('.go') && posix.dirname(path) === file);
  return sources.length > 0 && !sources.some((path) => path.endsWith('_test.go'));
}

async function signsOf(trees: Trees, { base, tree, layout, tests }: Exhibit): Promise<string[]> {
  const textOf = async (paths: Iterable<string>): Promise<string> => {
    const texts = await Promise.all([...paths].slice(0, MAX_FILES_FOR_SIGNS).map((path) => trees.read(base, path)));
    return texts.join('\n');
  };
  const files = tests?.targets.flatMap(({ file }) => file ?? []) ?? [];
  const snapshots = files.map((file) => `${posix.dirname(file)}/__snapshots__/${posix.basename(file)}.snap`);
  const product = (await trees.changes(base, tree)).filter(({ path }) => !layout.isTestSide(path));
  return signsIn(await readEdits(trees, base, tree, product), {
    tests: await textOf(new Set([...files, ...snapshots])),
    manifests: await textOf([...layout.paths].filter(isManifest)),
  });
}

/** A program that `until` runs may be the check or the thing to fix, and only a reader can tell which. */
function checkerSigns({ until = '', changed }: Exhibit): string[] {
  const programs = matchesIn(until, PROGRAM);
  return changed.filter((path) => programs.includes(path)).map((path) => `${path} is what the step's check runs.`);
}
