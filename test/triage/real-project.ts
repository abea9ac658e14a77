// A project on disk with its real runner, opened the way a run opens it.
import { resolveConfig } from '../../src/config/config.ts';
import { PreparedCheckouts } from '../../src/runners/prepared.ts';
import { detectProject, testRunnerFor } from '../../src/runners/project.ts';
import { Checkouts } from '../../src/system/checkouts.ts';
import { Repository } from '../../src/system/repository.ts';
import type { Supervisor } from '../../src/system/supervisor.ts';
import { commitOpener } from '../../src/triage/commit-opener.ts';
import type { Machine } from '../support/machine.ts';

export const NODE_PROJECT = { 'package.json': '{ "type": "module", "scripts": { "test": "node --test" } }' };
export const NODE_IMPORTS = "import assert from 'node:assert';\nimport { test } from 'node:test';\n";

export async function openerFor(machine: Machine, supervisor: Supervisor, dir: string) {
  const checkouts = await Checkouts.open(await Repository.open(dir, machine.env), supervisor);
  const project = await detectProject(dir, resolveConfig({ setup: [] }));
  const runner = testRunnerFor(project);
  return {
    open: commitOpener({ checkouts, runner, prepared: new PreparedCheckouts(checkouts, runner) }),
    git: checkouts.trees.git,
  };
}
