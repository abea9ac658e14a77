// Puts the checks that were found into a new config, and compares them with an existing one.
import type { Config } from '../../../config/config.ts';
import type { Project } from '../../../runners/project.ts';
import type { CheckEntry, CiSettings } from '../reading.ts';
import { type FoundCheck, type FoundChecks, findChecks, identitiesIn } from './find.ts';

export function checksFor(root: string, { toolchains, env }: Config, project: Project): Promise<FoundChecks> {
  return findChecks({ ...project, root, toolchains, env });
}

export function withChecks(settings: Partial<CiSettings>, { checks }: FoundChecks): Partial<CiSettings> {
  const joined = (own: string[] = [], key: 'setup' | 'runnerSetup'): string[] => [
    ...own,
    ...new Set(checks.flatMap((check) => check[key]).filter((line) => !own.includes(line))),
  ];
  return {
    ...settings,
    setup: joined(settings.setup, 'setup'),
    'runner-setup': joined(settings['runner-setup'], 'runnerSetup'),
    checks: checks.map(entryOf),
  };
}

function entryOf({ name, run, fix, dir }: FoundCheck): CheckEntry {
  return { name, run, ...(fix && { fix }), ...(dir !== '.' && { dir }) };
}

export function describeFoundCheck({ name, run, fix, dir, setup, runnerSetup }: FoundCheck): string {
  const tools = [...setup, ...runnerSetup].map((line) => `, after \`${line}\``).join('');
  return `${name}: \`${run}\`${dir === '.' ? '' : ` in ${dir}`}${tools}${fix ? `, fixed by \`${fix}\`` : ''}`;
}

/** A check counts as present if the config runs the same tool in the same folder, under whatever name. */
export function checksLacking(root: string, config: Config, { checks }: FoundChecks): FoundCheck[] {
  const present = config.checks.flatMap(({ run, dir }) => identitiesIn(root, run, dir));
  return checks.filter(
    ({ identity, run }) => !present.includes(identity) && !config.checks.some((own) => own.run === run),
  );
}
