// Sorts what one job does up to its tests into the parts of a config.
import { oneLine } from '../../report/text.ts';
import { checkoutOf, checkoutOfGit, NOT_NEEDED, toolchainOf } from './actions.ts';
import type { Command } from './commands.ts';
import type { Documents } from './documents.ts';
import { Unknown } from './expressions.ts';
import type { Job } from './jobs.ts';
import { type Entry, outlineOf } from './outline.ts';
import { type Placement, PUBLISHES, placeOf } from './placement.ts';
import type { CiSettings, LeftOut } from './reading.ts';
import { rolesOf } from './roles.ts';
import { servicesOf, withServicePorts } from './services.ts';
import { type Step, UNRESOLVED } from './steps.ts';
import { chooseTests } from './suites.ts';
import type { TestCall } from './test-calls.ts';

export interface Draft extends Pick<CiSettings, 'checkout' | 'toolchains' | 'services'> {
  job: Job;
  tests: TestCall[];
  /** In CI's order. */
  commands: { place: 'setup' | 'install' | 'browsers' | 'runner'; command: Command }[];
  leftOut: LeftOut[];
  /** How many of the things that were left out the tests may miss. */
  gaps: number;
}

/** Null for a job that runs no tests. */
export function draftOf(documents: Documents, job: Job): Draft | null {
  const outline = outlineOf(documents, { ...job, contexts: withServicePorts(job) });
  const chosen = chooseTests(outline.filter((entry) => entry.kind === 'tests'));
  const last = chosen.at(-1);
  if (!last) return null;

  const { services, leftOut } = servicesOf(job);
  const draft: Draft = {
    job,
    tests: [],
    checkout: {},
    toolchains: {},
    services,
    commands: [],
    leftOut,
    gaps: leftOut.length,
  };
  let lastGap: Step | undefined;
  let withBrokenScript: Step | undefined;
  const leaveOut = (what: string, why: string, gapIn?: Step): void => {
    if (!leftOut.some((other) => other.what === what)) leftOut.push({ what, why });
    if (gapIn) [lastGap, draft.gaps] = [gapIn, draft.gaps + 1];
  };
  const publishes = (step: Step): boolean =>
    !chosen.some((entry) => entry.step === step) &&
    outline.some((entry) => entry.step === step && entry.kind === 'command' && rolesOf(entry.command).has('publishes'));

  function addStep(step: Step): void {
    const [checkout, toolchain] = [checkoutOf(step), toolchainOf(documents, step)];
    if (checkout || toolchain) {
      Object.assign(draft.checkout, checkout);
      Object.assign(draft.toolchains, toolchain);
    } else if (NOT_NEEDED.test(step.action)) leaveOut(step.label, 'The tests do not need it.');
    else if (step.action === 'actions/download-artifact')
      leaveOut(step.label, 'Leash builds in its own checkout instead.', step);
    else if (step.action)
      leaveOut(
        step.label,
        'Leash copies no actions. If the tests need it, do the same in `runner-setup` or `setup`.',
        step,
      );
    else leaveOut(step.label, step.problem ?? 'It is not a valid shell script.', step);
  }

  function addCommand(step: Step, command: Command): void {
    const placement: Placement = placeOf(command, lastGap ? (lastGap === step ? 'same step' : 'earlier step') : 'none');
    if (placement.place === 'nowhere') return;
    if (step.problem) leaveOut(step.label, step.problem, placement.place === 'setup' ? step : undefined);
    else if (publishes(step)) leaveOut(step.label, PUBLISHES);
    else if (placement.place === 'left out') {
      leaveOut(quote(command), placement.why, placement.leavesGap ? step : undefined);
      if (placement.leavesGap && command.source === 'package.json') withBrokenScript = step;
    } else if (placement.place === 'checkout') Object.assign(draft.checkout, checkoutOfGit(command.text));
    else if (placement.place === 'parts') for (const part of command.inner) addCommand(step, part);
    else draft.commands.push({ place: placement.place, command });
  }

  function addTests({ step, command, test }: Entry & { kind: 'tests' }): void {
    // Detection keeps a package script whole, which is better than a call without what the script does first.
    const isComputed = Object.entries(test.env).some(
      ([name, value]) => value instanceof Unknown && step.env[name] !== value,
    );
    const needsScript = command.source === 'package.json' && (withBrokenScript === step || isComputed);
    const isCopied = test.command !== undefined && !step.problem && !needsScript;
    draft.tests.push(isCopied ? test : { ...test, command: undefined });
    const why = step.problem ?? 'Leash cannot tell the exact call of a runner that it knows.';
    if (!isCopied) leaveOut(quote(command), `${why} The test command is detected instead.`);
  }

  if (job.written.container) {
    leaveOut('the container that the job runs in', "Leash's job runs directly on the runner.");
    draft.gaps++;
  }
  const end = outline.indexOf(last);
  for (const [at, entry] of outline.entries()) {
    if (entry.kind === 'tests') {
      if (chosen.includes(entry)) addTests(entry);
      else
        leaveOut(
          quote(entry.command),
          'It is a further run of tests. To have Leash run it too, add a suite under `tests`.',
        );
    } else if (at > end) {
      if (entry.step !== last.step) leaveOut(entry.step.label, 'It comes after the tests.');
    } else if (entry.kind === 'step') addStep(entry.step);
    else addCommand(entry.step, entry.command);
  }
  return draft;
}

export function quote({ text }: Command): string {
  return `\`${oneLine(text.replaceAll(UNRESOLVED, '…'), 100)}\``;
}
