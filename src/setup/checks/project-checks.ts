// Tries the config's `checks`, and looks for those that CI has and the config lacks.
import { runCheck } from '../../checks/run.ts';
import type { Check, Config } from '../../config/config.ts';
import { listSome, oneLine } from '../../report/text.ts';
import type { Project } from '../../runners/project.ts';
import { couldNotStart, type Workspace } from '../../system/workspace.ts';
import { checksFor, checksLacking, describeFoundCheck } from '../ci/checks/config.ts';
import { type Diagnostic, fail, ok, warn } from './diagnostic.ts';

const OUTPUT_SHOWN = 300;

export async function checkForLacking(root: string, config: Config, project: Project): Promise<Diagnostic[]> {
  const lacking = checksLacking(root, config, await checksFor(root, config, project));
  return lacking.map((check) =>
    warn(
      `The project has a check that the config lacks, so a proposal may fail it. ${describeFoundCheck(check)}.`,
      'Add it under `checks`.',
    ),
  );
}

/** `workspace` is a fresh checkout that is set up. */
export async function tryCheck(workspace: Workspace, check: Check): Promise<Diagnostic> {
  const changes = async (): Promise<string[]> =>
    (await workspace.run({ argv: ['git', 'diff', '--name-only'] })).output.split('\n').filter(Boolean);
  const before = await changes();
  const { status, code, output } = await runCheck(workspace, check);
  const ending = oneLine(output.slice(-OUTPUT_SHOWN), OUTPUT_SHOWN);
  if (couldNotStart(code))
    return fail(`${check.name} could not be started: ${ending}`, 'Make `setup` install its tool.');
  if (status === 'failed') {
    return warn(
      `${check.name} fails on the last commit: ${ending}`,
      'Leash will try to repair it. If it passes in CI, add what it lacks to `setup`.',
    );
  }
  const changed = (await changes()).filter((path) => !before.includes(path));
  if (changed.length === 0) return ok(`${check.name} passes.`);
  return warn(
    `${check.name} passes, but rewrites ${listSome(changed)}.`,
    'If it is a formatter, make it the `fix`, and give `run` a command that only checks.',
  );
}
