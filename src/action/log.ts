// The job's log, outputs and summary.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as core from '@actions/core';
import { combine, createReport, exitCodeOf, type Report } from '../report/report.ts';
import { summarise } from '../report/summary.ts';
import { painter, renderReport } from '../report/terminal.ts';
import { clip, oneLine, printable } from '../report/text.ts';
import { explain } from '../system/errors.ts';
import { endGroup } from './progress.ts';

// GitHub drops a summary over 1 MiB, and a character can take three bytes.
const SUMMARY_CHARS = 340_000;

/** Shows the reports, sets the outputs, and fails the step as the command line would. */
export async function finish(reports: readonly Report[]): Promise<Report> {
  endGroup();
  const report = combine(reports);
  const each = reports.length > 0 ? reports : [report];
  for (const one of each) core.info(renderReport(one, painter(false)));
  core.setOutput('outcome', report.outcome);
  core.setOutput('reason', logLine(report.reason));
  core.setOutput('branch', report.branch ?? '');
  core.setOutput('pull-request', report.pullRequest ?? '');
  core.setOutput('spent-usd', report.spentUsd.toFixed(4));
  if (exitCodeOf(report) !== 0) core.setFailed(logLine(report.reason));
  if (process.env.GITHUB_STEP_SUMMARY) {
    await core.summary.addRaw(clip(each.map((one) => summarise(one)).join('\n\n'), SUMMARY_CHARS), true).write();
  }
  return report;
}

export async function showError(error: unknown): Promise<void> {
  await finish([createReport('error', explain(error))]);
}

export async function saveReport(report: Report, dir: string): Promise<void> {
  const path = join(dir, 'report.json');
  await mkdir(dir, { recursive: true });
  await writeFile(path, JSON.stringify(report, null, 2));
  core.setOutput('report', path);
}

export function warn(text: string): void {
  core.warning(logLine(text));
}

function logLine(text: string): string {
  return oneLine(printable(text), 1000);
}
