// Tries the `fix` commands of the red checks before any model is paid. What they change is a commit of its own.
import { idOfCheck, runCheck, runFix } from '../checks/run.ts';
import type { Check } from '../config/config.ts';
import { withUnpatchedCheckout } from '../gate/clean-checkout.ts';
import { pathChecker } from '../gate/patch.ts';
import { oneLine } from '../report/text.ts';
import type { RunContext } from './context.ts';
import { forFixCommands, patchRulesOf } from './patch-rules.ts';
import type { ProvenPatch } from './result.ts';
import { StepGate } from './step-gate.ts';
import type { StepInput } from './step-kind.ts';

/** With neither, no check has a `fix`, or it changed nothing. */
export interface FixAttempt {
  proven?: ProvenPatch;
  note?: string;
}

interface Rewrite {
  tree: string;
  paths: string[];
  /** Whether any of the red checks now passes. */
  mendsOne: boolean;
}

const VERDICT = 'No model wrote any of it, so no verifier was asked.';

/**
 * `base` is the commit under test. The commands always run there, and never on a model's work, which could have changed
 * what they do. That is what allows them to change tests.
 */
export async function tryFixCommands(context: RunContext, input: StepInput, base: string): Promise<FixAttempt> {
  const { at, step } = input;
  const { trees } = context.checkouts;
  const targets = input.targets.filter(({ kind, fromEarlierStep }) => kind === 'check' && !fromEarlierStep);
  const red = context.checks.filter((check) => check.fix && targets.some(({ id }) => id === idOfCheck(check)));
  if (red.length === 0) return {};

  const green = input.checksBefore?.runs.flatMap(({ check, status }) => (status === 'passed' ? check : [])) ?? [];
  const rewrite = await runFixes(context, base, red, green);
  const rules = patchRulesOf({ ...step, editTests: true }, context.protect, input.testFiles);
  const reasonToDeny = await pathChecker(trees, at.commit, rules);
  const changedSince = new Set(await trees.changedPaths(base, at.tree));
  const paths = rewrite.paths.filter((path) => !changedSince.has(path) && !reasonToDeny(path));
  const denied = rewrite.paths.flatMap((path) => reasonToDeny(path) ?? []);
  const commands = new Intl.ListFormat('en').format(red.map(({ fix }) => `\`${fix}\``));
  const note = denied.length > 0 ? `Some of what ${commands} changed was left out. ${denied[0]}` : undefined;
  if (paths.length === 0) return { note };

  const tree = await trees.restore(at.tree, rewrite.tree, paths);
  const gate = new StepGate(context, {
    ...input,
    step: await forFixCommands(trees, step, { base, parent: at.tree, tree }),
    targets: rewrite.mendsOne ? targets : [],
    fixCommands: red.map(({ name }) => name),
  });
  const candidate = await gate.prove(tree, `Ran ${commands}.`);
  const { refusal } = candidate.proof;
  if (refusal) return { note: `What ${commands} changed was refused: ${oneLine(refusal.reason, 500)}` };
  const verdict = gate.verdict(candidate.tree, true, VERDICT);
  return { proven: await gate.toProvenPatch(candidate, verdict, { iterations: 0, spentUsd: 0 }), note };
}

function runFixes(context: RunContext, base: string, red: readonly Check[], green: readonly Check[]): Promise<Rewrite> {
  return withUnpatchedCheckout(context, base, async ({ checkout }) => {
    const { workspace } = checkout;
    const passes = async (check: Check): Promise<boolean> => (await runCheck(workspace, check)).status === 'passed';
    const afterSetUp = await checkout.snapshot();
    for (const check of red) {
      context.progress.phase(`Running ${check.fix}`);
      await runFix(workspace, check);
    }
    const paths = await context.checkouts.trees.changedPaths(afterSetUp, await checkout.snapshot());

    // What a linter rewrote may need formatting.
    let mendsOne = false;
    for (const check of paths.length > 0 ? [...red, ...green.filter(({ fix }) => fix)] : []) {
      const isMended = (await passes(check)) || (await runFix(workspace, check).then(() => passes(check)));
      mendsOne ||= isMended && red.includes(check);
    }
    return { tree: await checkout.snapshot(), paths, mendsOne };
  });
}
