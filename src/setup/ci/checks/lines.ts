// Writes a part of CI as the `name`, `run` and `fix` of a check.
import { posix } from 'node:path';
import { shellQuote } from '../../../runners/command-line.ts';
import { Folder } from '../../../runners/detect/folder.ts';
import { managerCall, scriptsOf } from '../../../runners/detect/javascript.ts';
import { assign, type Command, commandsOf } from '../commands.ts';
import { Documents } from '../documents.ts';
import { rolesOf } from '../roles.ts';
import { withVariables } from '../variables.ts';
import { lineOf, unwrap, withoutCiPython } from '../wrappers.ts';
import { leavesOf, type Part } from './parts.ts';
import type { Provided } from './supply.ts';
import { GOFMT, plainLine, rewrites, toolOf } from './tools.ts';

const MANAGER = /^(npm|pnpm|yarn|bun)$/;
const TASK = /^(?:(?:npm|pnpm|yarn|bun|make|turbo|nx|lerna)(?: (?:run|run-script|-\S+))*|node --run) (\w[\w:.-]*)/;

export interface CheckLines {
  name: string;
  run: string;
  fix?: string;
  dir: string;
}

/** `before` is what has to run first, because CI ran it and Leash's set-up does not. */
export function linesOf(part: Part, before: readonly Command[], provided: Provided): CheckLines {
  const { tool, leaves } = part;
  const [leaf = part.command] = leaves;
  const call = leaf.calls.find(toolOf);
  const line = call ? plainLine(call) : '';
  const changed = call && (tool === GOFMT || rewrites(call)) ? tool?.check?.(line) : undefined;
  const command = changed === undefined ? part.command : leaf;
  const { dir } = command;
  const from = (other: Command, text: string): string =>
    other.dir === dir ? text : `(cd ${shellQuote(posix.relative(`/${dir}`, `/${other.dir}`))} && ${text})`;
  const first = tool?.isFormatter ? [] : before.map((each) => from(each, copyOf(each, provided)));
  const fixing = tool?.fix?.(line);
  // Outside its script, a call lacks that script's variables.
  const derived =
    fixing && !fixing.includes('$') ? from(leaf, copyOf({ ...leaf, env: {} }, provided, fixing)) : undefined;
  return {
    name: nameOf(part),
    run: [...first, copyOf(command, provided, changed)].join(' && '),
    fix: (dir === leaf.dir && part.kind === 'check' && fixingScript(part, provided.root)) || derived,
    dir,
  };
}

/** The command, or `instead` in its place, as it runs after Leash's set-up. */
function copyOf(command: Command, { root, env }: Provided, instead?: string): string {
  const { call, dir, source, inner } = command;
  const folder = new Folder(root, dir);
  const isBare = instead !== undefined || (call && inner.length === 0 && toolOf(call));
  const text = instead ?? (!call ? command.text : isBare ? plainLine(call) : withoutCiPython(call.typed.join(' ')));
  const [program = ''] = text.split(' ');
  // Under Plug'n'Play, only Yarn finds the project's programs.
  const needsYarn = (isBare || source === 'package.json') && managerCall(folder, 'yarn', '').startsWith('corepack');
  const line = MANAGER.test(program)
    ? managerCall(folder, program, text.slice(program.length + 1))
    : `${needsYarn ? 'corepack yarn exec ' : ''}${text}`;
  return withVariables(line, dir, assign(call ? unwrap(call).variables : [], command.env), env);
}

function taskOf({ call }: Command): string | undefined {
  return call ? TASK.exec(lineOf(unwrap(call)))?.[1] : undefined;
}

function nameOf({ kind, command, tool }: Part): string {
  if (kind === 'coverage') return kind;
  const [program = '', subcommand] = command.call ? plainLine(command.call).split(' ') : [];
  const own = /^(go|cargo|node|python3)$/.test(program)
    ? posix.parse(subcommand ?? '').name
    : posix.parse(program).name;
  const task = /^((pre|post)?test|t)$/.test(taskOf(command) ?? '') ? undefined : taskOf(command);
  return (
    (task ?? tool?.name ?? own)
      .replaceAll(/[^\w-]+/g, '-')
      .replace(/^[_-]+/, '')
      .slice(0, 40) || kind
  );
}

/** The project's own script for it: one that has the usual name, or that has the same tool rewrite the same files. */
function fixingScript({ command, tool, leaves: [leaf = command] }: Part, root: string): string | undefined {
  if (leaf.source !== 'package.json') return undefined;
  const folder = new Folder(root, leaf.dir);
  const task = taskOf(command);
  const stem = task?.replace(/[:_-]check$|^(check|test)[:_-]/, '');
  const usual = [':fix', '-fix', ':write'].map((end) => stem + end).concat(`fix:${stem}`);
  if (stem !== task && (tool || /format|fmt|prettier/.test(stem ?? ''))) usual.push(stem ?? '');
  const operands = ({ calls }: Command): string =>
    String(calls.flatMap((call) => unwrap(call).words.filter((word) => !/^(-|ci$|check$)/.test(word))));
  const name = [...scriptsOf(folder).keys()].find((each) => {
    const place = { source: 'workflow', dir: leaf.dir, env: {} } as const;
    if ((each === task && !tool) || !/fix|write|format|fmt|prettier|lint/.test(each)) return false;
    const [script] = commandsOf(new Documents(root), `npm run ${shellQuote(each)}`, place, {}) ?? [];
    if (!script || [...rolesOf(script)].some((role) => !/^(checks|other|prints)$/.test(role))) return false;
    if (!tool) return usual.includes(each);
    const [only, ...more] = leavesOf(script);
    const fixes = more.length === 0 && only?.call && toolOf(only.call) === tool && rewrites(only.call);
    return fixes && (usual.includes(each) || operands(only) === operands(leaf));
  });
  if (name === undefined) return undefined;
  const manager = command.call?.words.find((word) => MANAGER.test(word));
  const isModernYarn = managerCall(folder, 'yarn', '').startsWith('corepack');
  return managerCall(folder, manager ?? (isModernYarn ? 'yarn' : 'npm'), `run ${shellQuote(name)}`);
}
