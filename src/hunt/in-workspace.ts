import type { TestRunner } from '../runners/project.ts';
import type { Workspace } from '../system/workspace.ts';
import { type Hunt, type HuntOptions, hunt } from './hunt.ts';
import { withRunLimit } from './run-limit.ts';

/** A hunt with the project's own test commands, which it ends when they outlast it. */
export function huntIn(runner: TestRunner, workspace: Workspace, options: HuntOptions): Promise<Hunt> {
  return hunt((limit) => runner.testsIn(withRunLimit(workspace, limit)), options);
}
