// Whether the config still runs the tests as the project's CI does.

import type { Config } from '../../config/config.ts';
import type { Project } from '../../runners/project.ts';
import { driftOf } from '../ci/drift.ts';
import { readCi } from '../ci/read.ts';
import { describeJob } from '../ci/summary.ts';
import { type Diagnostic, ok, warn } from './diagnostic.ts';

/** Says nothing if no job of CI runs the tests. */
export async function checkCi(root: string, config: Config, project: Project): Promise<Diagnostic[]> {
  const found = (await readCi(root))?.found;
  if (!found) return [];
  const job = describeJob(found.job);
  const differences = driftOf(found.settings, config, project);
  if (differences.length === 0) return [ok(`The config matches ${job}.`)];
  return [
    warn(
      [`The config has drifted from ${job}:`, ...differences.map((difference) => `${difference}.`)].join('\n'),
      'Copy what the tests need into the config, and run `leash init`.',
    ),
  ];
}
