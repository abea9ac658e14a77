// What a run says about the CI failure that started it. A failure that Leash did not see is never called `clean`.
import { stringify } from 'yaml';
import type { Config } from '../../config/config.ts';
import type { Report } from '../../report/report.ts';
import { shortSha } from '../../report/text.ts';
import { messageIn } from '../../requests/job.ts';
import type { Ticket } from '../ticket.ts';
import { describeCiStep, type FailedStep } from './failed-ci.ts';

const DIFFERS = "the failure is flaky, or CI differs from Leash's `env`, `setup`, `services` or `toolchains`";
const ADVICE_ON_UNKNOWN = "To cover the step that failed, add its command to `checks` in Leash's config.";

export function withFailedCi(report: Report, { request, commit, failedCi }: Ticket, config: Config): Report {
  if (request.trigger !== 'ci-failure') return report;
  const { steps = [], notes = [] } = failedCi ?? {};
  if (report.outcome !== 'clean') {
    // The run found something, which need not be all that CI found.
    const unseen = steps.filter((step) => !isConfigured(step, config) && !showsFailureOf(step, report));
    return { ...report, notes: [...report.notes, ...unseen.map(adviceOnUncovered), ...notes] };
  }

  const where =
    steps.length > 0 ? `in ${new Intl.ListFormat('en').format(steps.map(describeCiStep))}` : 'in an unknown job';
  // CI runs again on the newer commit, and starts this loop again if it still fails.
  const older = failedCi?.commit !== commit && failedCi?.commit;
  const headline = older
    ? `CI failed on ${shortSha(older)} ${where}. The branch has moved on to ${shortSha(commit)}, where Leash could not reproduce that.`
    : `CI failed ${where}, and Leash could not reproduce that.`;
  const advice =
    steps.length > 0 ? steps.map((step) => adviceOn(step, config)) : [`${messageIn(request.job)}`, ADVICE_ON_UNKNOWN];
  return {
    ...report,
    outcome: older ? 'skipped' : 'failing',
    reason: [`${headline} ${report.reason}`, ...configFor(steps, config)].join('\n'),
    notes: [...report.notes, ...advice, ...notes],
  };
}

function isConfigured({ command }: FailedStep, { checks, suites, setup = [] }: Config): boolean {
  return [...checks.map(({ run }) => run), ...suites.map((suite) => suite.command), ...setup].includes(command ?? '');
}

function showsFailureOf({ log }: FailedStep, { failures }: Report): boolean {
  return failures.some(({ name }) => name.split(' > ').every((part) => log.includes(part)));
}

function adviceOn(step: FailedStep, config: Config): string {
  if (isConfigured(step, config)) {
    return `CI failed in ${describeCiStep(step)}, whose command the config already has. If it passes for Leash, ${DIFFERS}.`;
  }
  return step.step === null ? adviceOnUncovered(step) : `${adviceOnUncovered(step)} If it only runs tests, ${DIFFERS}.`;
}

function adviceOnUncovered(step: FailedStep): string {
  const lead = `CI failed in ${describeCiStep(step)}.`;
  if (step.step === null) return `${lead} None of its steps failed, so look at the job's runner and its time limit.`;
  if (step.usesSecret) return `${lead} It uses a secret, so it does not belong in \`checks\`.`;
  const command = step.command ? `\`${step.command}\`` : 'the same tool';
  return `${lead} Unless it deploys, cover it with an entry in \`checks\` that runs ${command}.`;
}

function configFor(steps: readonly FailedStep[], config: Config): string[] {
  const uncovered = steps.filter((step) => step.command && !step.usesSecret && !isConfigured(step, config));
  const checks = new Map<string, object>();
  for (const step of uncovered) {
    const check = checkOf(step);
    const isTaken = (name: string): boolean => checks.has(name) || config.checks.some((each) => each.name === name);
    let name = check.name;
    for (let number = 2; isTaken(name); number++) name = `${check.name}-${number}`;
    checks.set(name, { ...check, name });
  }
  if (checks.size === 0) return [];
  const yaml = stringify({ checks: [...checks.values()] }, { lineWidth: 0 }).trimEnd();
  return ["# Leash has not run this. Review it, then add it to Leash's config:", yaml];
}

function checkOf({ job, step, command, dir }: FailedStep): { name: string; run: string | null; dir?: string } {
  const label = step?.startsWith('Run ') ? job : (step ?? job);
  const name =
    label
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.slice(0, 3)
      .join('-')
      .slice(0, 40) ?? 'ci';
  return { name, run: command, dir };
}
