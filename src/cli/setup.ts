// `leash init` and `doctor`.
import { fileURLToPath } from 'node:url';
import { createReport } from '../report/report.ts';
import type { Paint, Style } from '../report/terminal.ts';
import { plural } from '../report/text.ts';
import { type Check, doctor as diagnose } from '../setup/doctor.ts';
import { type InitOptions, init as initialise } from '../setup/init.ts';
import { abortOnSignals } from '../system/signals.ts';
import { progress, type Result } from './terminal.ts';

const COLOURS: Record<Check['status'], Style> = { ok: 'green', warn: 'yellow', fail: 'red' };

export async function init(choices: Omit<InitOptions, 'cwd' | 'env' | 'packageRoot'>): Promise<Result> {
  // Every file of the bundle is directly in dist/.
  const packageRoot = fileURLToPath(new URL('..', import.meta.url));
  const { files, notes, steps } = await initialise({ ...choices, cwd: process.cwd(), env: process.env, packageRoot });
  const edited = files.filter(({ status }) => status === 'refused').map(({ path }) => path);
  const ending =
    edited.length > 0
      ? createReport('failing', `Kept your edits to ${edited.join(' and ')}. --force replaces them.`)
      : createReport('clean', 'Leash is set up.');
  const text = (paint: Paint): string =>
    [
      files.map(
        ({ path, status }) => `${paint(status.padEnd(10), status === 'refused' ? 'red' : 'green')}${paint(path)}`,
      ),
      notes.map((note) => paint(note)),
      steps.length > 0
        ? [paint('What is left:', 'bold'), ...steps.map((step, index) => paint(`${index + 1}. ${step}`))]
        : [],
      edited.length > 0 ? [paint(ending.reason, 'bold')] : [],
    ]
      .filter((lines) => lines.length > 0)
      .map((lines) => lines.join('\n'))
      .join('\n\n');
  const report = { ...ending, notes, files, nextSteps: steps };
  return { report, text };
}

export async function doctor(): Promise<Result> {
  const signal = abortOnSignals({ insist: true });
  const { ok, checks } = await diagnose({ cwd: process.cwd(), env: process.env, signal, progress });
  const failed = checks.filter(({ status }) => status === 'fail').length;
  const report = {
    ...createReport(ok ? 'clean' : 'failing', ok ? 'Leash is ready.' : `${plural(failed, 'check')} failed.`),
    checks,
  };
  const line = (check: Check, paint: Paint): string => {
    const details = [check.message, ...('remedy' in check ? [`→ ${check.remedy}`] : [])].join('\n');
    return `${paint(check.status.padEnd(6), COLOURS[check.status])}${check.name.padEnd(13)}${paint(details.replaceAll('\n', `\n${' '.repeat(19)}`))}`;
  };
  return {
    report,
    text: (paint) => [...checks.map((check) => line(check, paint)), '', paint(report.reason, 'bold')].join('\n'),
  };
}
