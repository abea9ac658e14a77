// Which of CI's environment variables go into the config, and how the others reach a command.
import { posix } from 'node:path';
import { variableName } from '../../config/values.ts';
import { shellQuote } from '../../runners/command-line.ts';
import { Unknown, type Variables } from './expressions.ts';
import { WORKSPACE } from './jobs.ts';

const OF_THE_MACHINE =
  /^(PATH|HOME|TMPDIR|TE?MP|(GITHUB|RUNNER|ACTIONS)_\w+|\w*(PROXY|REGISTRY|INDEX_URL|_HOME|CACHE(_?DIR|_FOLDER)?)|GOPATH|GOBIN|RUSTC_WRAPPER|VIRTUAL_ENV|UV_(SYSTEM_PYTHON|PYTHON\w*|PROJECT_ENVIRONMENT))$/i;

/** Undefined for a variable that can be copied. */
export function whyNotCopied(name: string, value: string | Unknown): string | undefined {
  if (value instanceof Unknown) return value.message;
  if (/COVERAGE|CODECOV|COVERALLS/.test(name)) return 'Leash measures no coverage.';
  if (name === 'CI') return 'Leash sets it.';
  if (OF_THE_MACHINE.test(name) || /\/home\/runner|^~/.test(value)) return "It describes CI's machine.";
  return variableName.safeParse(name).success ? undefined : '`env` in the config cannot hold it.';
}

export function copyable(env: Variables): Record<string, string> {
  const entries = Object.entries(env).filter(([name, value]) => whyNotCopied(name, value) === undefined);
  return Object.fromEntries(entries) as Record<string, string>;
}

/**
 * Those of the tests' variables that can hold for the set-up and the agent too. A path into the checkout cannot, as it
 * differs in each. Nor can Node's own variables, unless the whole job has them: they would change what npm installs.
 */
export function sharedVariables(ofTests: Variables, ofJob: Variables): Record<string, string> {
  const isShared = ([name, value]: [string, string]): boolean =>
    !value.includes(WORKSPACE) && (!/^NODE_(ENV|OPTIONS)$/.test(name) || ofJob[name] === value);
  return Object.fromEntries(Object.entries(copyable(ofTests)).filter(isShared));
}

/** The command, run in `dir`, after an `export` of the variables that it has beyond the `shared` ones. */
export function withVariables(command: string, dir: string, env: Variables, shared: Record<string, string>): string {
  const root = ['$PWD', posix.relative(`/${dir}`, '/')].filter(Boolean).join('/');
  const word = (value: string): string =>
    value
      .split(WORKSPACE)
      .map((part) => part && shellQuote(part))
      .join(`"${root}"`);
  const own = Object.entries(copyable(env)).filter(([name, value]) => shared[name] !== value && /^\w+$/.test(name));
  const exports = own.map(([name, value]) => `${name}=${word(value)}`);
  return `${own.length > 0 ? `export ${exports.join(' ')} && ` : ''}${command.replaceAll(WORKSPACE, root)}`;
}
