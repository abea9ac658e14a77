// `leash init` and `doctor`.
import { fileURLToPath } from 'node:url';
import { createReport } from '../report/report.ts';
import { joinSections, type Paint, type Style } from '../report/terminal.ts';
import { listSome, plural } from '../report/text.ts';
import { type CiSummary, describeJob } from '../setup/ci/summary.ts';
import { type DoctorCheck, doctor as diagnose } from '../setup/doctor.ts';
import { type InitOptions, type InitResult, init as initialise } from '../setup/init.ts';
import { groupBy } from '../system/groups.ts';
import type { Invocation } from './invocation.ts';
import { progressOf, type Result } from './terminal.ts';

const STATUS_WIDTH = 6;
const NAME_WIDTH = 13;
const MAX_LISTED = 10;
const COLOURS: Record<DoctorCheck['status'], Style> = { ok: 'green', warn: 'yellow', fail: 'red' };

export async function init(
  cli: Invocation,
  choices: Omit<InitOptions, 'cwd' | 'env' | 'packageRoot'>,
): Promise<Result> {
  // Every file of the bundle is directly in dist/.
  const packageRoot = fileURLToPath(new URL('..', import.meta.url));
  const { files, ci, foundChecks, notes, steps } = await initialise({
    ...choices,
    cwd: cli.cwd,
    env: cli.env,
    packageRoot,
  });
  const edited = files.filter(({ status }) => status === 'refused').map(({ path }) => path);
  const ending =
    edited.length > 0
      ? createReport('failing', `Kept your edits to ${edited.join(' and ')}. --force replaces them.`)
      : createReport('clean', 'Leash is set up.');
  const text = (paint: Paint): string => {
    const written = files.map(
      ({ path, status }) => `${paint(status.padEnd(10), status === 'refused' ? 'red' : 'green')}${paint(path)}`,
    );
    const numbered = steps.map((step, index) => paint(`${index + 1}. ${step}`));
    return joinSections([
      written,
      ...(ci ? renderCi(ci, paint) : []),
      ...(foundChecks ? renderChecks(foundChecks, paint) : []),
      notes.map((note) => paint(note)),
      steps.length > 0 ? [paint('What is left:', 'bold'), ...numbered] : [],
      edited.length > 0 ? [paint(ending.reason, 'bold')] : [],
    ]);
  };
  const report = { ...ending, notes, files, ci, foundChecks, nextSteps: steps };
  return { report, text };
}

function renderCi({ job, taken, leftOut }: CiSummary, paint: Paint): string[][] {
  return [
    job
      ? renderList(`Taken from ${describeJob(job)}:`, taken, paint)
      : [paint('Found no job in CI whose tests Leash can follow, so the config is detected.')],
    renderLeftOut('Left out:', leftOut, paint),
  ];
}

function renderChecks({ taken, leftOut }: NonNullable<InitResult['foundChecks']>, paint: Paint): string[][] {
  return [
    taken.length > 0 ? renderList('Checks, from CI and the test script:', taken, paint) : [],
    renderLeftOut('Left out of the checks:', leftOut, paint),
  ];
}

function renderLeftOut(title: string, leftOut: CiSummary['leftOut'], paint: Paint): string[] {
  const reasons = groupBy(leftOut, ({ why }) => why).map((group) => {
    const names = group.map(({ what }) => what);
    return `${listSome(names, MAX_LISTED)}\n${group[0]?.why}`;
  });
  return reasons.length > 0 ? renderList(title, reasons, paint) : [];
}

function renderList(title: string, items: string[], paint: Paint): string[] {
  return [paint(title, 'bold'), ...items.map((item) => paint(`- ${item.replaceAll('\n', '\n  ')}`))];
}

export async function doctor(cli: Invocation): Promise<Result> {
  const signal = cli.interruption();
  const { ok, checks } = await diagnose({ cwd: cli.cwd, env: cli.env, signal, progress: progressOf(cli) });
  const failed = checks.filter(({ status }) => status === 'fail').length;
  const report = createReport(ok ? 'clean' : 'failing', ok ? 'Leash is ready.' : `${plural(failed, 'check')} failed.`);
  return {
    report,
    json: { checks },
    text: (paint) => [...checks.map((check) => renderCheck(check, paint)), '', paint(report.reason, 'bold')].join('\n'),
  };
}

function renderCheck(check: DoctorCheck, paint: Paint): string {
  const details = 'remedy' in check ? `${check.message}\n→ ${check.remedy}` : check.message;
  const indented = details.replaceAll('\n', `\n${' '.repeat(STATUS_WIDTH + NAME_WIDTH)}`);
  const status = paint(check.status.padEnd(STATUS_WIDTH), COLOURS[check.status]);
  return `${status}${check.name.padEnd(NAME_WIDTH)}${paint(indented)}`;
}
