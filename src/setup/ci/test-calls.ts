// Finds the commands that run tests, and turns a runner's call into a `tests.command`.
import { RUNNERS, type RunnerName } from '../../config/schema.ts';
import { findCall, shellQuote, withoutOptions } from '../../runners/command-line.ts';
import { RUNNER_BY_NAME } from '../../runners/kinds/index.ts';
import { assign, type Command } from './commands.ts';
import type { Variables } from './expressions.ts';
import { roleOf, rolesOf } from './roles.ts';
import type { Call } from './shell.ts';
import { UNRESOLVED } from './steps.ts';
import { lineOf, unwrap, withoutCiPython } from './wrappers.ts';

export interface TestCall {
  dir: string;
  env: Variables;
  /** Undefined if the call does not show it. */
  runner?: RunnerName;
  /** Undefined if it cannot be copied. */
  command?: string;
}

/** Coverage, reports and shards are CI's business, and Leash asks for its own report. */
const ONLY_FOR_CI = /^--?((no-)?cov.*|collectCoverage|(test-)?shard|splits|group|junit-?xml|reporters|outputFile.*)$/;
const VALUED =
  /^--?(cov-(report|config|fail-under)|cover(profile|mode|pkg)|(test-)?shard|splits|group|junit-?xml|reporters|outputFile|coverage(Directory|Reporters|Threshold))$/;
/** Options of a plugin that only CI may have installed. */
const XDIST = /^(-n|--numprocesses|--dist)$/;
const NOT_A_RUN =
  /^(rm|cp|mv|mkdir|touch|chmod) |\s(--(collect-only|listTests|clearCache)|-c$|-bench\b|bench$|-fuzz\b|miri\b)/;

/** The call of a runner that Leash knows, if this is one. */
function runnerOf(call: Call): RunnerName | undefined {
  const inner = unwrap(call);
  if (!['other', 'runsTests'].includes(roleOf(call)) || NOT_A_RUN.test(lineOf(inner))) return undefined;
  return RUNNERS.find((name) => {
    const { callPattern } = RUNNER_BY_NAME[name];
    return callPattern && findCall(inner.typed.join(' '), callPattern);
  });
}

export function hasTests(command: Command): boolean {
  return command.inner.some(hasTests) || testCallOf(command) !== null;
}

/** Null if the command does not run tests itself. */
export function testCallOf(command: Command): TestCall | null {
  const { call, calls, inner, dir, env } = command;
  const runner = inner.length === 0 ? calls.map(runnerOf).find(Boolean) : undefined;
  if (runner && call && runnerOf(call)) return copy(command, unwrap(call), runner);
  if (runner) return { dir, env, runner };
  // A script that is named `test` may hold only linters.
  const onlyChecks = inner.length > 0 && !inner.some((part) => rolesOf(part).has('other'));
  return calls.some((each) => roleOf(each) === 'runsTests') && !onlyChecks ? { dir, env } : null;
}

function copy({ dir, env, reads, text }: Command, call: Call, runner: RunnerName): TestCall {
  // `yarn jest` needs no Yarn, since Leash puts the project's programs on the PATH.
  const launcher =
    /^(pnpm|yarn)( run)?(?= (vitest|jest|mocha|ava|playwright|node)\b)/.exec(lineOf(call))?.[0].split(' ') ?? [];
  const words = call.typed.slice(launcher.length).filter((word) => !/^"?\$[@*]"?$/.test(word));
  const isCovPath = (word: string, at: number): boolean => words[at - 1] === '--cov' && !word.startsWith('-');
  // It is the default, and only rustup's cargo understands it.
  const isStable = (word: string, at: number): boolean => words[at - 1] === 'cargo' && word === '+stable';
  const needed = words.filter((word, at) => !isCovPath(word, at) && !isStable(word, at));
  const kept = withoutOptions(needed, ONLY_FOR_CI, VALUED);
  const line = withoutCiPython((runner === 'pytest' ? withoutOptions(kept, XDIST, XDIST) : kept).join(' '));
  const isKnown = (name: string): boolean => typeof env[name] === 'string' || !line.includes(name);
  const picksPackages = /^(npm|pnpm|yarn|lerna|turbo|nx) /.test(line);
  const canCopy = reads.every(isKnown) && !/^\$|\$\(|`/.test(line) && !line.includes(UNRESOLVED) && !picksPackages;
  const own = Object.entries(assign(call.variables, env)).filter(([name]) => text.includes(`${name}=`));
  const prefix = own.flatMap(([name, value]) => (typeof value === 'string' ? `${name}=${shellQuote(value)}` : []));
  return {
    dir,
    env,
    runner,
    command: canCopy && prefix.length === own.length ? [...prefix, line].join(' ') : undefined,
  };
}
