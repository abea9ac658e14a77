// Runs a test in the patch's clean checkout with a few files changed, and puts them back.

import { SECOND } from '../../config/duration.ts';
import type { Room } from '../../gate/room.ts';
import { runOnce, type Setting } from '../../hunt/reproduction.ts';
import type { Rerun } from '../../runners/tests.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Experiments, Version } from './experiment.ts';
import { type Splice, spliced } from './source.ts';

interface Options {
  /** The text that each changed file of the tests had before the patch. */
  oldFiles: ReadonlyMap<string, string>;
  deadline: number;
  /** How long a run of the test is known to take. */
  runMs: number;
}

const GRACE_MS = 15 * SECOND;

export class CheckoutExperiments implements Experiments {
  private readonly sizes = new Set<number>();
  private original?: string;
  private firstRunMs?: number;

  constructor(
    private readonly room: Room,
    private readonly options: Options,
  ) {}

  hasTime(): boolean {
    return Date.now() < this.options.deadline;
  }

  async run(version: Version, setting: Setting, changes: readonly Splice[] = []): Promise<Rerun> {
    const { context, patch } = this.room;
    const { checkout } = await this.room.at(patch.tree);
    this.original ??= await checkout.snapshot();
    let tree = this.original;
    for (const [path, text] of new Map([...(version === 'old' ? this.options.oldFiles : []), ...spliced(changes)])) {
      tree = await context.checkouts.trees.withFile(tree, path, path.endsWith('.py') ? this.withNewSize(text) : text);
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
