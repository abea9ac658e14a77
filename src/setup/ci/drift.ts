// Where a config differs from the project's CI.
import type { Config } from '../../config/config.ts';
import type { Project } from '../../runners/project.ts';
import { type CiReading, type CiSettings, MAPS } from './reading.ts';
import { describeJob } from './summary.ts';

export function driftNotes(
  { job, settings }: NonNullable<CiReading['found']>,
  config: Config,
  project: Project,
): string[] {
  const differences = driftOf(settings, config, project);
  return differences.length > 0
    ? [`Your config was kept. It differs from ${describeJob(job)}: ${differences.join('; ')}.`]
    : [];
}

/** What CI has and the config lacks. What a config has beyond CI is its owner's choice. */
export function driftOf(settings: CiSettings, config: Config, { setup, suites }: Project): string[] {
  const inMaps = MAPS.flatMap((key) =>
    Object.entries(settings[key]).flatMap(([name, value]) => {
      const own = (config[key] as Record<string, unknown>)[name];
      const [theirs, ours] = [JSON.stringify(value), JSON.stringify(own)];
      if (theirs === ours || (name === 'submodules' && own === 'recursive')) return [];
      return `\`${key}.${name}\` is ${theirs} in CI, and ${ours ?? 'not set'} in the config`;
    }),
  );
  const lacking = (key: 'setup' | 'runner-setup', own: string[]): string[] =>
    settings[key]
      .filter((line) => !own.some((other) => isAlike(line, other)))
      .map((line) => `\`${key}\` lacks \`${line}\``);
  const tests = settings.tests.flatMap(({ runner, dir = '.', command }) => {
    const here = suites.filter((suite) => suite.dir === dir && suite.runner === runner);
    if (here.length === 0) return `\`tests\` has no suite for ${runner}${dir === '.' ? '' : ` in ${dir}`}`;
    if (command === undefined || here.some((suite) => isAlike(command, suite.command))) return [];
    return `CI runs the tests with \`${command}\`, and Leash with \`${here[0]?.command}\``;
  });
  return [...inMaps, ...lacking('runner-setup', config.runnerSetup), ...lacking('setup', setup), ...tests];
}

/** A person may join commands in one line, or write one without the fallback and the quiet options that `init` adds. */
function isAlike(wanted: string, written: string): boolean {
  const core = (line: string): string =>
    line
      .replaceAll(/if command -v .*?; then (.*?); else .*?; fi/g, '$1')
      .replaceAll(/ --(no-audit|no-fund|no-package-lock|frozen-lockfile)/g, '')
      .replaceAll('npm ci', 'npm install');
  return ` ${core(written)} `.includes(` ${core(wanted)} `);
}
