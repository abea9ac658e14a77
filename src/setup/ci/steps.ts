// The steps that a job runs, in order, with expressions resolved and local composite actions opened.
import { posix } from 'node:path';
import { oneLine } from '../../report/text.ts';
import { LeashError } from '../../system/errors.ts';
import type { Documents, WrittenStep } from './documents.ts';
import { type Contexts, fillIn, holds, resolveText, resolveVariables, Unknown, type Variables } from './expressions.ts';
import { inputsOf, type Job, LOCAL, WORKSPACE } from './jobs.ts';

export interface Step {
  /** What to call it in a message. */
  label: string;
  /** The action, without its version. Empty for a script. */
  action: string;
  version: string;
  inputs: Variables;
  /** Empty for an action. An unknown expression in it is `UNRESOLVED`. */
  script: string;
  /** From the repository's root. */
  dir: string;
  env: Variables;
  /** Why none of it may be copied. */
  problem?: string;
  /** Its `if`, where only a run can tell whether that holds. */
  condition?: Unknown;
}

/** A shell variable that nothing sets, so that only the commands which hold it are left out. */
export const UNRESOLVED = `\${UNRESOLVED_EXPRESSION}`;

interface Scope {
  contexts: Contexts;
  /** Of the steps that call this action. */
  env: Variables;
  defaults: Record<string, string>;
  problem?: string;
  condition?: Unknown;
  depth: number;
}

/** A fresh checkout has nothing from a cache. */
const CACHE_HIT = /steps\.[\w-]+\.outputs\.cache-hit/g;
const MAX_DEPTH = 10;
const SHELLS = /^(\S*\/)?(ba)?sh\b/;

/** `exported` is what earlier steps wrote to `$GITHUB_ENV`. The caller adds to it between steps. */
export function* stepsOf(documents: Documents, job: Job, exported: Variables): Generator<Step> {
  // Where the job puts the repository, within its workspace.
  let checkoutPath = '.';

  function* open(steps: WrittenStep[], scope: Scope): Generator<Step> {
    if (scope.depth > MAX_DEPTH) throw new LeashError(`its actions are nested more than ${MAX_DEPTH} deep`);
    for (const written of steps) {
      const outerEnv = { ...job.env, ...exported, ...scope.env };
      const outer = { ...scope.contexts, env: outerEnv, steps: { '*': true } };
      const ownEnv = resolveVariables(written.env, outer);
      const contexts = { ...outer, env: { ...outerEnv, ...ownEnv } };
      const runs = holds((written.if ?? 'true').replaceAll(CACHE_HIT, "''"), contexts);
      if (runs === false) continue;
      const condition = runs === true ? scope.condition : runs;

      const inputs = resolveVariables(written.with, contexts);
      const unknowns = Object.values(ownEnv).filter((value) => value instanceof Unknown);
      const script = fillIn(written.run ?? '', contexts, (unknown) => {
        unknowns.push(unknown);
        return UNRESOLVED;
      });
      const shell = resolveText(written.shell ?? scope.defaults.shell ?? 'bash', contexts);
      // An unknown part of a path does no harm if the checkout's own path has it too.
      const pathOf = (text = '.'): string => fillIn(text, contexts, () => UNRESOLVED);
      const dir = inRepository(
        pathOf(written['working-directory'] ?? scope.defaults['working-directory']),
        checkoutPath,
      );
      const problem =
        scope.problem ??
        unknowns.find(({ isSecret }) => isSecret)?.message ??
        (shell instanceof Unknown ? shell.message : undefined) ??
        (dir.includes(UNRESOLVED) ? 'Its folder is known only during a run.' : undefined) ??
        (written.run && !SHELLS.test(String(shell)) ? `It is written for ${shell}, not for sh or bash.` : undefined);

      const [action = '', version = ''] = (written.uses ?? '').split('@');
      const actionDir = inRepository(action.replace(LOCAL, ''), checkoutPath);
      const local = LOCAL.test(action) ? documents.action(actionDir) : null;
      if (local?.runs.steps) {
        const github = {
          ...(job.contexts.github as object),
          action_path: posix.join(WORKSPACE, checkoutPath, actionDir),
        };
        const given = Object.entries(inputsOf(local.inputs, written.with, contexts));
        // The inputs of an action are always text.
        const texts = given.map(([name, value]) => [name, value instanceof Unknown ? value : String(value ?? '')]);
        yield* open(local.runs.steps, {
          contexts: { ...scope.contexts, github, inputs: Object.fromEntries(texts) },
          env: { ...scope.env, ...ownEnv },
          defaults: {},
          problem,
          condition,
          depth: scope.depth + 1,
        });
        continue;
      }
      const isOwnCheckout = action === 'actions/checkout' && typeof inputs.repository !== 'string';
      if (isOwnCheckout) checkoutPath = pathOf(written.with.path);
      const isOptional = written.run && holds(written['continue-on-error'] ?? 'false', contexts) === true;
      yield {
        label: labelOf(written),
        action: action.toLowerCase(),
        version,
        inputs,
        script: script.replaceAll(/\$GITHUB_WORKSPACE\b|\$\{GITHUB_WORKSPACE\}/g, WORKSPACE),
        dir,
        condition,
        env: contexts.env,
        problem: problem ?? (isOptional ? 'CI lets it fail.' : undefined),
      };
    }
  }

  const defaults = { ...job.workflow.defaults.run, ...job.written.defaults.run };
  yield* open(job.written.steps, { contexts: job.contexts, env: {}, defaults, depth: 0 });
}

function labelOf({ name, uses, run = '' }: WrittenStep): string {
  if (uses !== undefined) return `the action ${uses.replace(/@.*/, '')}`;
  return name ? `the step "${oneLine(name, 80)}"` : `\`${oneLine(run, 80)}\``;
}

/** Starts with `..` if it is outside. */
function inRepository(path: string, checkoutPath: string): string {
  return posix.relative(posix.resolve(WORKSPACE, checkoutPath), posix.resolve(WORKSPACE, path)) || '.';
}
