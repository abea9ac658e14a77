// Kept work that changes tests, and so waits for a person's consent.
import { type KeptStep, lacksConsent } from '../../loop/kept.ts';
import { waitsFor } from '../../proposals/waiting.ts';
import { includesTarget } from '../../report/target.ts';
import { noteOnWaiting } from '../../report/test-change.ts';
import type { Trees } from '../../system/trees.ts';
import type { KeptWork } from '../kept-work.ts';
import { loopFor, planSteps } from '../plan.ts';
import type { Findings, Run } from './run.ts';

const ALREADY_DONE = 'The work is done, and a person has yet to accept its change to a test. `--retry` does it afresh.';

/** Undefined if the config alone lets a later run finish these steps. `--edit-tests` holds for one run only. */
export function waitingIn(steps: readonly KeptStep[], { config, ticket }: Run, found: Findings): KeptWork['waiting'] {
  const configured = planSteps(loopFor(config, { ...ticket.request, editTests: false }));
  const waiting = steps.filter((kept) => lacksConsent(configured, kept));
  if (waiting.length === 0) return undefined;
  return {
    files: [...new Set(waiting.flatMap(({ editedTests }) => editedTests))],
    // No other run can see a failure that an earlier step brought about, and each would take it to have gone.
    targets: waiting.flatMap(({ targets }) => targets).filter((target) => includesTarget(found.targets ?? [], target)),
  };
}

/** Ends a run whose work is done and waits, for as long as that work is of use here. */
export async function checkWaitingWork(run: Run, found: Findings): Promise<Partial<Findings>> {
  const { ticket, context, base, waitingWork: work } = run;
  const { loop, job, retry } = ticket.request;
  // A message or a review that was held up here would hold up those behind it.
  const isRepeat = (job.kind === 'steps' || job.kind === 'task') && ticket.messageId === undefined;
  if (!work?.waiting || retry || !isRepeat) return {};
  const { files, targets } = work.waiting;
  if (targets.length > 0 && !found.targets?.some((target) => waitsFor(work, target))) return {};
  if (!(await stillApplies(context.checkouts.trees, work.steps, (found.start ?? base).tree))) return {};
  return {
    conclusion: { outcome: 'failing', reason: ALREADY_DONE },
    notes: [...new Set([...found.notes, noteOnWaiting(loop, files)])],
  };
}

/** A patch that now changes nothing has been made by someone else. */
async function stillApplies(trees: Trees, steps: readonly KeptStep[], start: string): Promise<boolean> {
  let tree = start;
  for (const { patch } of steps.filter((step) => step.patch !== '')) {
    const next = await trees.apply(tree, Buffer.from(patch, 'base64'));
    if (next === null || next === tree) return false;
    tree = next;
  }
  return true;
}
