// Splits a command of CI into the parts that check the code, build it, or do neither.
import { Folder } from '../../../runners/detect/folder.ts';
import { type Command, withInner } from '../commands.ts';
import { roleOf, rolesOf } from '../roles.ts';
import type { Call } from '../shell.ts';
import { hasTests } from '../test-calls.ts';
import { enforcesCoverage } from './coverage.ts';
import { plainLine, type Tool, toolOf } from './tools.ts';

export interface Part {
  kind: 'check' | 'build' | 'coverage' | 'tests' | 'other';
  /** The outermost script that does this and nothing else, so that the config follows changes to that script. */
  command: Command;
  /** The commands in it that start no script. */
  leaves: Command[];
  /** Set if its one leaf calls a tool that Leash knows. */
  tool?: Tool;
}

/** The roles that a check's calls may have. */
export const HARMLESS = /^(prints|checks|compiles|runsTests|other)$/;

const BUILD = /^(npm|pnpm|yarn|bun|make|turbo|nx|lerna)( \S+)*? (build|compile)([:_-](?!clean|reset|docs?\b)\S*)?( |$)/;
const CHECKING_FILE = /^((ba)?sh |node |python3 )?\S*[/_-]?\b(lint|check|format|fmt)\b[\w.-]*( |$)/;
/** They look like checks by name, but only report, pack or measure. */
const NO_CHECK = /^(coverage |go mod |npm pack|\S+( run)? bench)/;

export function partsOf(command: Command, root: string): Part[] {
  const leaves = leavesOf(command);
  const [leaf] = leaves;
  if (!leaf) return [];
  const isTask = command.inner.length > 0 && command.inner.every(({ source }) => source !== 'file');
  const own = hasTests(command) || !command.call ? 'other' : kindOfCall(command.call);
  if (command.inner.length === 0 || (isTask && leaves.length === 1)) {
    const kind = kindOfLeaf(leaf, root);
    const tool = leaf.calls.map(toolOf).find(Boolean);
    return [{ kind: kind === 'other' || own === 'build' ? own : kind, command, leaves, tool }];
  }
  // What is not itself a check may prepare the next command, so such a script stays whole.
  const isOnlyChecks = leaves.every((each) => kindOfLeaf(each, root) === 'check');
  const isList = command.inner.every(({ inner }) => inner.length > 0);
  const doesMore = [...rolesOf(command)].some((role) => !HARMLESS.test(role));
  if (isTask && (own === 'build' || (own === 'check' && !isOnlyChecks && !isList && !doesMore)))
    return [{ kind: own, command, leaves }];
  const parts = command.inner.flatMap((inner) => partsOf(inner, root));
  return own === 'check' && parts.every(({ kind }) => kind === 'other') ? [{ kind: own, command, leaves }] : parts;
}

export function leavesOf(command: Command): Command[] {
  return withInner(command).filter(
    ({ inner, calls }) => inner.length === 0 && calls.some((call) => roleOf(call) !== 'prints'),
  );
}

function kindOfLeaf(leaf: Command, root: string): Part['kind'] {
  const isInside = !leaf.dir.startsWith('..');
  if (isInside && leaf.calls.some((call) => enforcesCoverage(call, new Folder(root, leaf.dir)))) return 'coverage';
  if (hasTests(leaf)) return 'tests';
  return leaf.calls.map(kindOfCall).find((kind) => kind !== 'other') ?? 'other';
}

function kindOfCall(call: Call): Part['kind'] {
  const [line, role] = [plainLine(call), roleOf(call)];
  if (NO_CHECK.test(line)) return 'other';
  if (role === 'checks' || toolOf(call) || (role === 'other' && CHECKING_FILE.test(line))) return 'check';
  return (role === 'compiles' && !/--no-run|mvn/.test(line)) || (role === 'other' && BUILD.test(line))
    ? 'build'
    : 'other';
}
