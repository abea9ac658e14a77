// The first config of a repository: what was detected, and the defaults that people most often change.
import { stringify } from 'yaml';
import { resolveConfig } from '../config/config.ts';
import { formatDuration } from '../config/duration.ts';
import type { Project } from '../runners/project.ts';
import { schemaUrl } from './source.ts';
import { flatten } from './steps.ts';

export function starterConfig({ setup, suites: [suite] }: Project, action: string | null): string {
  const { limits, caps } = resolveConfig({});
  const yaml = (value: object): string => stringify(value, { lineWidth: 0 });
  const tests = suite && { runner: suite.runner, dir: suite.dir === '.' ? undefined : suite.dir };
  return flatten([
    `# yaml-language-server: $schema=${schemaUrl(action)}`,
    '# Every key is optional. After a change, `leash init` brings the workflow up to date.',
    '',
    setup.length > 0 && ['# Prepares a fresh checkout.', yaml({ setup: setup.length > 1 ? setup : setup[0] })],
    tests ? yaml({ tests }) : ['# tests:', '#   runner: vitest', ''],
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
