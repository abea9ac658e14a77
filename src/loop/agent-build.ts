// Keeps the built output in the fixer's checkout as new as its source, for projects whose tests run on that output.
import { isLockfile } from '../gate/dependencies.ts';
import { type Build, type BuildResult, rebuild } from '../runners/set-up.ts';
import type { Checkout } from '../system/checkouts.ts';
import type { Trees } from '../system/trees.ts';
import type { Workspace } from '../system/workspace.ts';

export interface AgentCheckout {
  trees: Trees;
  checkout: Checkout;
  workspace: Workspace;
  build: Build;
  /** The tree from which the agent starts. */
  baseTree: string;
  /** The tree that the set-up made of it. They differ where a committed build is not what the set-up builds. */
  setUpTree: string;
}

export class AgentBuild {
  private latest: Promise<BuildResult> = Promise.resolve({ ok: true });
  /** The files as the last build left them. */
  private builtTree: string;
  private readonly editedByAgent = new Set<string>();

  constructor(private readonly at: AgentCheckout) {
    this.builtTree = at.setUpTree;
  }

  /** Builds, and restarts the services, if any file has changed since the last build. Calls that overlap take turns. */
  refresh(): Promise<BuildResult> {
    const { build, workspace } = this.at;
    const canGoStale = build.commands.length > 0 || workspace.services.exist();
    if (canGoStale) this.latest = this.latest.then((last) => this.buildIfStale(last));
    return this.latest;
  }

  /**
   * The agent's work, with what the build made of it. Output is left out if the set-up changes it even without a patch,
   * or if `wouldBeRefused`: the agent is not to blame for it, and the clean room builds it again.
   */
  async snapshot(wouldBeRefused: (path: string) => boolean): Promise<string> {
    const { trees, checkout, build, baseTree, setUpTree } = this.at;
    await this.latest.catch(() => {});
    const tree = await checkout.snapshot();
    if (build.commands.length === 0) return tree;
    await this.noteEdits(tree);
    const alwaysRewritten = new Set(await trees.changedPaths(baseTree, setUpTree));
    const output = (await trees.changedPaths(baseTree, tree)).filter((path) => !this.editedByAgent.has(path));
    const leftOut = output.filter((path) => wouldBeRefused(path) || (alwaysRewritten.has(path) && !isLockfile(path)));
    return leftOut.length > 0 ? trees.restore(tree, baseTree, leftOut) : tree;
  }

  private async buildIfStale(last: BuildResult): Promise<BuildResult> {
    const { checkout, workspace, build } = this.at;
    const tree = await checkout.snapshot();
    if (tree === this.builtTree) return last;
    await this.noteEdits(tree);
    const result = await rebuild(workspace, build);
    await workspace.services.restart();
    this.builtTree = await checkout.snapshot();
    return result;
  }

  private async noteEdits(tree: string): Promise<void> {
    const differsFromBase = new Set(await this.at.trees.changedPaths(this.at.baseTree, tree));
    for (const path of await this.at.trees.changedPaths(this.builtTree, tree)) {
      if (differsFromBase.has(path)) this.editedByAgent.add(path);
    }
  }
}
