// A script as a tree: each statement with its folder and variables, and the statements of the scripts that it calls.
import { posix } from 'node:path';
import { LeashError } from '../../system/errors.ts';
import type { Documents } from './documents.ts';
import { Unknown, type Variables } from './expressions.ts';
import { WORKSPACE } from './jobs.ts';
import { type Script, scriptBehind } from './scripts.ts';
import { type Call, type Statement, statementsOf } from './shell.ts';
import { unwrap } from './wrappers.ts';

export interface Command extends Statement {
  source: Script['source'] | 'workflow';
  /** From the repository's root. It starts with `..` if it is outside, or cannot be told. */
  dir: string;
  env: Variables;
  /** What the scripts that it calls hold. */
  inner: Command[];
}

type CommandContext = Pick<Command, 'source' | 'dir' | 'env'>;

const MAX_DEPTH = 8;
const MAX_COMMANDS = 2000;
const SHELL_OPTIONS = /^(set|shopt|unset|trap)$/;

/** Null if the script is not valid. What it writes to `$GITHUB_ENV` is added to `exported`. */
export function commandsOf(
  documents: Documents,
  script: string,
  place: CommandContext,
  exported: Variables,
): Command[] | null {
  let count = 0;

  function follow(text: string, { source, dir: start, env }: CommandContext, depth: number): Command[] | null {
    documents.count(text);
    const statements = statementsOf(text);
    const commands: Command[] = [];
    const dirs = [start];
    for (const statement of statements ?? []) {
      if (++count > MAX_COMMANDS) throw new LeashError(`one of its steps runs more than ${MAX_COMMANDS} commands`);
      const dir = dirs.at(-1) ?? start;
      const { variables = [], words = [] } = statement.call ?? {};
      const [program, ...args] = words;
      if (/>.*GITHUB_ENV|tee .*GITHUB_ENV/.test(statement.text) && /echo\W+\w+=/.test(statement.text))
        Object.assign(exported, echoed(statement, env));
      else if (program === 'popd' || (program === 'cd' && args[0] === '-')) dirs.splice(Math.max(1, dirs.length - 1));
      else if (program === 'cd' || program === 'pushd') dirs.push(changeDir(dir, args[0] ?? '~', env));
      else if (program === 'export') env = assign(args, env);
      else if (statement.call && program === undefined) env = assign(variables, env);
      else if (!SHELL_OPTIONS.test(program ?? '')) {
        const called = depth < MAX_DEPTH && !dir.startsWith('..') ? statement.calls : [];
        const inner = called.flatMap((call) => open(unwrap(call), { source, dir, env }, depth));
        commands.push({ ...statement, source, dir, env, inner });
      }
    }
    return statements && commands;
  }

  function open(call: Call, { dir, env: outerEnv }: CommandContext, depth: number): Command[] {
    const env = assign(call.variables, outerEnv);
    const script = scriptBehind(documents, call, dir, env);
    return (script && follow(script.text, { source: script.source, dir: script.dir, env }, depth + 1)) ?? [];
  }

  return follow(script, place, 0);
}

/** The command and all that it leads to. */
export function withInner(command: Command): Command[] {
  return [command, ...command.inner.flatMap(withInner)];
}

/** `env` after the `NAME=value` words. */
export function assign(words: readonly string[], env: Variables): Variables {
  const pairs = words.flatMap((word) => {
    const [, name, value = ''] = /^([A-Za-z_]\w*)=(.*)$/s.exec(word) ?? [];
    return name === undefined ? [] : [[name, expand(value, env)]];
  });
  return { ...env, ...Object.fromEntries(pairs) };
}

function expand(text: string, env: Variables): string | Unknown {
  const known: Variables = { GITHUB_WORKSPACE: WORKSPACE, ...env };
  const read = [...text.matchAll(/\$\{?(\w+)/g)].map(([, name = '']) => known[name]);
  const expanded = text.replace(/\$(?:(\w+)|\{(\w+)\})/g, (reference, bare, braced) => {
    const value = known[bare ?? braced];
    return typeof value === 'string' ? value : reference;
  });
  const unknown = read.find((value) => value instanceof Unknown);
  return unknown ?? (/[$`]|^~/.test(expanded) ? new Unknown(text.replace(/\$\{UNRESOLVED\w+\}/, '…')) : expanded);
}

/** Under a condition, a variable may or may not be set. */
function echoed({ text, call, calls }: Statement, env: Variables): Variables {
  const lines = calls.filter(({ words }) => words[0] === 'echo').map(({ words }) => words.slice(1).join(' '));
  const isConditional = !call && !text.startsWith('{');
  const after = assign(lines, env);
  const names = lines.flatMap((line) => /^\w+(?==)/.exec(line) ?? []);
  return Object.fromEntries(
    names.map((name) => [name, (!isConditional && after[name]) || new Unknown('a shell script')]),
  );
}

function changeDir(from: string, written: string, env: Variables): string {
  const to = expand(written, env);
  return to instanceof Unknown ? '..' : posix.relative(WORKSPACE, posix.resolve(WORKSPACE, from, to)) || '.';
}
