// Sorts what one job does up to its tests into the parts of a config.
import { oneLine } from '../../report/text.ts';
import { Folder } from '../../runners/detect/folder.ts';
import { checkoutOf, checkoutOfGit, NOT_NEEDED, toolchainOf } from './actions.ts';
import type { Command } from './commands.ts';
import type { Documents } from './documents.ts';
import { Unknown } from './expressions.ts';
import type { Job } from './jobs.ts';
import { type Entry, outlineOf } from './outline.ts';
import { PUBLISHES, placeOf } from './placement.ts';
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

/** Between two runs of tests, anything else is more likely to be a test or a report. */
const PREPARES = /\b(install|ci|sync|build|compile|generate)\b/;
const FURTHER_TESTS = 'It is a further run of tests. To have Leash run it too, add a suite under `tests`.';
const OTHER_ACTION = 'Leash copies no actions. If the tests need it, do the same in `runner-setup` or `setup`.';

/** Null for a job that runs no tests. */
export function draftOf(documents: Documents, job: Job): Draft | null {
  const outline = outlineOf(documents, { ...job, contexts: withServicePorts(job) });
  const runs = outline.filter((entry) => entry.kind === 'tests');
  const chosen = chooseTests(runs);
  const [first, last] = [runs[0], chosen.at(-1)];
  if (!first || !last) return null;

  const draft = new JobDraft(documents, job, refusalsOf(outline, chosen));
  const [start, end] = [outline.indexOf(first), outline.indexOf(last)];
  for (const [at, entry] of outline.entries()) {
    if (entry.kind === 'tests') {
      if (chosen.includes(entry)) draft.addTests(entry);
      else draft.leaveOut(quote(entry.command), FURTHER_TESTS);
    } else if (at > end) {
      if (entry.step !== last.step) draft.leaveOut(entry.step.label, 'It comes after the tests.');
    } else if (entry.kind === 'step') draft.addStep(entry.step);
    else if (at < start || PREPARES.test(entry.command.text)) draft.addCommand(entry.step, entry.command);
    else if (placeOf(entry.command, { gap: 'none', hasFolder: true }).place !== 'nowhere')
      draft.leaveOut(quote(entry.command), 'It comes after the tests.');
  }
  return draft;
}

/** Why nothing of a step may be copied, for each step where that is so. */
function refusalsOf(outline: Entry[], chosen: Entry[]): Map<Step, string | undefined> {
  const withTests = new Set(chosen.map(({ step }) => step));
  // A condition that the tests have too holds whenever they run.
  const holding = [...withTests].map(({ condition }) => condition?.source);
  const commands = outline.filter((entry) => entry.kind === 'command');
  const publishing = new Set(
    commands.filter(({ command }) => rolesOf(command).has('publishes')).map(({ step }) => step),
  );
  const refusalOf = (step: Step): string | undefined => {
    if (step.problem || withTests.has(step)) return step.problem;
    if (publishing.has(step) || /^the step "(deploy|publish|release|upload)/i.test(step.label)) return PUBLISHES;
    return holding.includes(step.condition?.source) ? undefined : step.condition?.message;
  };
  return new Map(outline.map(({ step }) => [step, refusalOf(step)]));
}

class JobDraft implements Draft {
  readonly tests: Draft['tests'] = [];
  readonly commands: Draft['commands'] = [];
  readonly checkout: Draft['checkout'] = {};
  readonly toolchains: Draft['toolchains'] = {};
  readonly services: Draft['services'];
  readonly leftOut: LeftOut[];
  gaps: number;
  private lastGap?: Step;
  /** The last step with a gap inside a package script. */
  private lastScriptGap?: Step;

  constructor(
    private readonly documents: Documents,
    readonly job: Job,
    private readonly refusals: Map<Step, string | undefined>,
  ) {
    ({ services: this.services, leftOut: this.leftOut } = servicesOf(job));
    if (job.written.container) this.leaveOut("the job's container", "Leash's job runs directly on the runner.");
    this.gaps = this.leftOut.length;
  }

  leaveOut(what: string, why: string, gapIn?: Step): void {
    if (!this.leftOut.some((other) => other.what === what)) this.leftOut.push({ what, why });
    if (!gapIn) return;
    this.lastGap = gapIn;
    this.gaps++;
  }

  addStep(step: Step): void {
    const [checkout, toolchain] = [checkoutOf(step), toolchainOf(this.documents, step)];
    Object.assign(this.checkout, checkout);
    Object.assign(this.toolchains, toolchain);
    if (checkout || toolchain) return;
    if (!step.action) this.leaveOut(step.label, step.problem ?? 'It is not a valid shell script.', step);
    else if (NOT_NEEDED.test(step.action)) this.leaveOut(step.label, 'The tests do not need it.');
    else if (step.action === 'actions/download-artifact') this.leaveOut(step.label, 'Leash builds instead.', step);
    else this.leaveOut(step.label, OTHER_ACTION, step);
  }

  addCommand(step: Step, command: Command): void {
    const placement = placeOf(command, {
      gap: this.lastGap === step ? 'same step' : this.gaps > 0 ? 'earlier step' : 'none',
      hasFolder: new Folder(this.documents.root, command.dir).has('.'),
    });
    const refusal = this.refusals.get(step);
    if (placement.place === 'nowhere') return;
    if (refusal)
      this.leaveOut(step.label, refusal, placement.place === 'setup' && refusal !== PUBLISHES ? step : undefined);
    else if (placement.place === 'left out') {
      this.leaveOut(quote(command), placement.why, placement.leavesGap ? step : undefined);
      if (placement.leavesGap && command.source === 'package.json') this.lastScriptGap = step;
    } else if (placement.place === 'checkout') Object.assign(this.checkout, checkoutOfGit(command.text));
    else if (placement.place === 'parts') for (const part of command.inner) this.addCommand(step, part);
    else this.commands.push({ place: placement.place, command });
  }

  addTests({ step, command, test }: Entry & { kind: 'tests' }): void {
    // Detection keeps a package script whole, which is better than a call without what the script does first.
    const isComputed = Object.entries(test.env).some(
      ([name, value]) => value instanceof Unknown && step.env[name] !== value,
    );
    const needsScript = command.source === 'package.json' && (this.lastScriptGap === step || isComputed);
    const isCopied = test.command !== undefined && !step.problem && !needsScript;
    this.tests.push(isCopied ? test : { ...test, command: undefined });
    const why = step.problem ?? 'Leash cannot tell the exact call of a runner that it knows.';
    if (!isCopied) this.leaveOut(quote(command), `${why} The test command is detected instead.`);
  }
}

export function quote({ text }: Command): string {
  return `\`${oneLine(text.replaceAll(UNRESOLVED, '…'), 100)}\``;
}
