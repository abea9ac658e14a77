import { expect } from 'vitest';
import { requireTests } from '../../src/triage/cases.ts';
import type { Files } from '../support/machine.ts';
import { type Rig, useProject } from './rig.ts';

/** What a user is told about a runner that does not start must open with the runner's own `error`. */
export async function checkStartupFailure(files: Files, error: RegExp, rig: Rig) {
  const { tests } = await useProject(files, rig);
  const run = await tests.runAll();
  let message = run.cases[0]?.message ?? '';
  try {
    requireTests(run);
  } catch (thrown) {
    message = (thrown as Error).message;
  }
  expect(message.split('\n').filter(Boolean).slice(0, 2).join('\n'), message).toMatch(error);
  expect(message).not.toMatch(/hands its arguments|Check |too old|The runner printed|\n\s+at .*node_modules/);
  expect(message).not.toContain('\u001b');
}
