// The steps of a rebase, which no config lists: one for each conflict, and a check of the whole.

import { resultWithoutTests } from '../gate/patch-result.ts';
import { listSome } from '../report/text.ts';
import type { PlannedStep, StepKind } from './step-kind.ts';

/** No id in a config can hold a space, so none can clash with these. */
const ID_PREFIX = 'rebase ';
const CONFLICT_MARKER = /^(<{7}|>{7}) /m;

const PROMPT = `A rebase stopped at conflicts in the quoted files.
Resolve them so that the intent of both sides survives, and remove every conflict marker.`;

export const REBASE_CHECK = { id: `${ID_PREFIX}check`, needs: [] };

export function isRebaseStep(id: string): boolean {
  return id.startsWith(ID_PREFIX);
}

/** Has the settings and the proof of `step`, but may change only the files in conflict, and must leave no marker. */
export function conflictStep(step: PlannedStep, paths: readonly string[], number: number): PlannedStep {
  const kind: StepKind = {
    ...step.kind,
    prompt: () => PROMPT,
    async prove(context, input, tree) {
      const texts = await Promise.all(paths.map((path) => context.checkouts.trees.read(tree, path)));
      const marked = paths.filter((_, index) => CONFLICT_MARKER.test(texts[index] ?? ''));
      if (marked.length === 0) return step.kind.prove(context, input, tree);
      const reason = `Conflict markers are left in ${listSome(marked)}.`;
      return resultWithoutTests({ stage: 'patch', reason, paths: [] });
    },
  };
  const allow = paths.map((path) => path.replace(/[^\w/.-]/gu, '\\$&'));
  return { ...step, kind, id: `${ID_PREFIX}conflict ${number}`, until: undefined, allow };
}
