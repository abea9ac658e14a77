// Runs the experiments on a repaired test in the patch's clean checkout.

import { MINUTE, SECOND } from '../../config/duration.ts';
import { type Edit, isCode, readEdits } from '../../gate/edits.ts';
import type { CleanRoom } from '../../gate/room.ts';
import { type Reproduction, runOnce, type Setting } from '../../hunt/reproduction.ts';
import type { Rerun, TestCase } from '../../runners/tests.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { StrengthEvidence, StrengthExperiments, Version } from './experiment.ts';
import { type Splice, spliced } from './source.ts';
import { checkStrength } from './strength.ts';

interface Options {
  testEdits: readonly Edit[];
  deadline: number;
  /** How long a run of the test is known to take. */
  runMs: number;
}

const WANTED_MS = 4 * MINUTE;
const GRACE_MS = 15 * SECOND;

/** Throws `Refused` if the patch makes the test weaker. */
export async function checkStrengthIn(room: CleanRoom, reproduction: Reproduction): Promise<StrengthEvidence> {
  const { base, tree, layout, rules, tests } = room.patch;
  const { trees } = room.context.checkouts;
  const { test, polluter, runMs } = reproduction;
  // Whatever the rules let the patch change is checked, also a polluter that an earlier run found.
  const isOpen = (each: TestCase): boolean =>
    rules.openTests?.some(({ name, file }) => file === each.file && (name ?? each.name) === each.name) ?? false;
  const open = tests?.before.cases.filter((each) => each.kind === 'test' && each.id !== test.id && isOpen(each)) ?? [];
  const polluters = [...(polluter?.cases ?? []), ...open];
  const edits = await readEdits(
    trees,
    base,
    tree,
    (await trees.changes(base, tree)).filter(({ path }) => isCode(path)),
  );
  const isProduct = (path: string): boolean => layout.roleOf(path) === 'source' && !layout.isTestSide(path);
  // Rust's tests are inside the product's files.
  const holdsTest = (path: string): boolean => [test, ...polluters].some(({ file }) => file === path);
  const testEdits = edits.filter(({ path }) => !isProduct(path) || holdsTest(path));
  const deadline = Date.now() + room.allowance(WANTED_MS);
  const experiments = new CheckoutExperiments(room, { testEdits, deadline, runMs });
  return checkStrength(
    experiments,
    { references: layout.references, isProduct, edits, testEdits },
    reproduction,
    polluters,
  );
}

class CheckoutExperiments implements StrengthExperiments {
  private readonly sizes = new Set<number>();
  private original?: string;
  private firstRunMs?: number;

  constructor(
    private readonly room: CleanRoom,
    private readonly options: Options,
  ) {}

  hasTime(): boolean {
    return Date.now() < this.options.deadline;
  }

  async run(version: Version, setting: Setting, changes: readonly Splice[] = []): Promise<Rerun> {
    const { context, patch } = this.room;
    const { checkout } = await this.room.at(patch.tree);
    this.original ??= await checkout.snapshot();
    const { trees } = context.checkouts;
    const undone = version === 'old' ? this.options.testEdits : [];
    const added = undone.flatMap(({ kind, path }) => (kind === 'added' ? path : []));
    const oldTexts = undone.filter(({ kind }) => kind !== 'added').map(({ path, before }) => [path, before] as const);
    let tree = added.length > 0 ? await trees.restore(this.original, patch.base, added) : this.original;
    for (const [path, text] of new Map([...oldTexts, ...spliced(changes)])) {
      tree = await trees.withFile(tree, path, path.endsWith('.py') ? this.withNewSize(text) : text);
    }
    await checkout.reset(tree);
    const start = Date.now();
    const rerun = await runOnce(context.runner.testsIn(this.limited(checkout.workspace)), setting);
    this.firstRunMs ??= Date.now() - start;
    await checkout.reset(this.original);
    return rerun;
  }

  /** Python keeps its compiled copy of a file that has the same size and was written in the same second. */
  private withNewSize(text: string): string {
    let padded = `${text}\n`;
    while (this.sizes.has(padded.length)) padded += '\n';
    this.sizes.add(padded.length);
    return padded;
  }

  /** Broken code may hang. The first run breaks nothing, and may have to build everything. */
  private limited(workspace: Workspace): Workspace {
    if (this.firstRunMs === undefined) return workspace;
    const timeoutMs = GRACE_MS + 3 * Math.max(this.options.runMs, this.firstRunMs);
    return { ...workspace, run: (command) => workspace.run({ ...command, timeoutMs }) };
  }
}
