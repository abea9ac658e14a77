// The first config of a repository: what its CI does or what was detected, and the defaults that people most often change.
import { stringify } from 'yaml';
import { resolveConfig } from '../config/config.ts';
import { formatDuration } from '../config/duration.ts';
import type { Project } from '../runners/project.ts';
import type { CiSettings } from './ci/reading.ts';
import { schemaUrl } from './source.ts';
import { flatten } from './steps.ts';

const COMMENTS: Record<Exclude<keyof CiSettings, 'tests' | 'checks'>, string> = {
  checkout: 'What a checkout holds.',
  toolchains: 'The versions that the workflow installs.',
  services: 'Containers that the workflow starts. On your own machine, start them yourself.',
  'runner-setup': "Prepares the workflow's runner. Never runs on your own machine.",
  env: 'For the set-up, the tests and the agent.',
  setup: 'Prepares a fresh checkout.',
};

/** What detection alone has to say. */
export function detectedSettings({ setup, suites }: Project): Partial<CiSettings> {
  return { setup, tests: suites.map(({ runner, dir }) => ({ runner, ...(dir !== '.' && { dir }) })) };
}

export function starterConfig(settings: Partial<CiSettings>, action: string | null): string {
  const { limits, caps } = resolveConfig({});
  const yaml = (value: object): string => stringify(value, { lineWidth: 0 });
  const shortest = (value: object): unknown => (Array.isArray(value) && value.length === 1 ? value[0] : value);
  const { tests = [], checks = [] } = settings;
  const sections = Object.entries(COMMENTS).map(([key, comment]) => {
    const value = settings[key as keyof typeof COMMENTS] ?? {};
    return Object.keys(value).length > 0 && [`# ${comment}`, yaml({ [key]: shortest(value) })];
  });
  return flatten([
    `# yaml-language-server: $schema=${schemaUrl(action)}`,
    '# Every key is optional. After a change, `leash init` brings the workflow up to date.',
    '',
    sections,
    tests.length > 0 ? yaml({ tests: shortest(tests) }) : ['# tests:', '#   runner: vitest', ''],
    checks.length > 0 && ['# Every proposal must pass these, and Leash repairs them like tests.', yaml({ checks })],
    '# The agent and the code that it writes run under bubblewrap, or not at all. It needs Linux; `auto` goes on without.',
    yaml({ sandbox: 'required' }),
    '# For one run, and for all runs together. Dollars are estimates at API list prices.',
    yaml({
      limits: {
        usd: limits.usd,
        time: formatDuration(limits.timeMs),
        'usd-per-day': caps.usdPerDay,
        'usd-per-month': caps.usdPerMonth,
      },
    }),
    'loops:',
    '  fix-tests:',
    '    on: { every: 1d, comment: loop-fix }',
    '  triage:',
    '    on: { pull-request: true }',
    '',
  ]).join('\n');
}
