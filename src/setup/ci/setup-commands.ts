// Writes a job's commands as the lines of `setup` and `runner-setup`.
import { posix } from 'node:path';
import { shellQuote } from '../../runners/command-line.ts';
import { Folder } from '../../runners/detect/folder.ts';
import { managerCall } from '../../runners/detect/javascript.ts';
import type { Command } from './commands.ts';
import { type Draft, quote } from './draft.ts';
import { browserInstall, installOf } from './installs.ts';
import { WORKSPACE } from './jobs.ts';
import type { LeftOut } from './reading.ts';
import { UNRESOLVED } from './steps.ts';
import { withVariables } from './variables.ts';
import { unwrap, withoutCiPython } from './wrappers.ts';

interface SetupLines {
  setup: string[];
  runnerSetup: string[];
  leftOut: LeftOut[];
}

/** `detected` is the set-up that Leash would use without CI, and `env` what the config gives every command. */
export function setupOf(
  root: string,
  { commands, toolchains }: Draft,
  detected: string[],
  env: Record<string, string>,
): SetupLines {
  const lines: SetupLines = { setup: [], runnerSetup: [], leftOut: [] };
  const replaced: string[] = [];
  let afterInstalls = 0;
  for (const { place, command } of commands) {
    const { call, dir, text } = command;
    if (place === 'runner') lines.runnerSetup.push(withVariables(text, '.', command.env, env));
    if (place === 'browsers') lines.runnerSetup.push(browserInstall(text, new Folder(root, dir)));
    if (place === 'setup') {
      const hasVenv = [...detected, ...lines.setup].some((line) => line.includes('.venv'));
      lines.setup.push(inFolder(dir, withVariables(portable(root, command, hasVenv), dir, command.env, env)));
    }
    if (place !== 'install' || !call) continue;
    const folder = posix.join(dir, /--(?:prefix|dir|cwd)[ =](\S+)/.exec(call.words.join(' '))?.[1] ?? '.');
    const isLiteral = command.reads.length === 0 && !text.includes(UNRESOLVED) && !/\$\(|`/.test(text);
    const install = isLiteral && !folder.startsWith('..') ? installOf(unwrap(call), new Folder(root, folder)) : null;
    if (install) {
      replaced.push(...install.replaces.map((line) => inFolder(install.dir, line)));
      afterInstalls = lines.setup.push(
        inFolder(install.dir, withVariables(install.command, install.dir, command.env, env)),
      );
    } else lines.leftOut.push({ what: quote(command), why: 'Leash installs what the tests need in its own way.' });
  }
  // What detection adds to an install that CI has replaced, such as browsers, can only come after it.
  const missing = detected.filter((line) => !replaced.includes(line));
  lines.setup.splice(missing.length < detected.length ? afterInstalls : 0, 0, ...missing);
  const pinned = (line: string): string =>
    toolchains.pnpm ? line.replace(/(?<=npx --yes )pnpm\S*/, () => shellQuote(`pnpm@${toolchains.pnpm}`)) : line;
  return { ...lines, setup: [...new Set(lines.setup.map(pinned))], runnerSetup: [...new Set(lines.runnerSetup)] };
}

/** The command as `sh` can run it on a machine that has only the language itself. */
function portable(root: string, { text, call, calls, dir, source, isPlain }: Command, hasVenv: boolean): string {
  const [program = ''] = call?.words ?? [];
  if (calls.length === 1 && isPlain && /^(npm|pnpm|yarn|bun) /.test(text)) {
    return managerCall(new Folder(root, dir), program, text.slice(program.length + 1));
  }
  // A part of a package script finds the project's programs only through npm.
  if (source === 'package.json') return `npx -c ${shellQuote(text)}`;
  const line = isPlain ? withoutCiPython(text) : `bash -ec ${shellQuote(text)}`;
  const needsVenv = hasVenv && !/^(cp|mkdir|touch|echo|rm|npx|node)$/.test(program);
  const bins = dir === '.' ? '$PWD/.venv/bin' : `$PWD/.venv/bin:${WORKSPACE}/.venv/bin`;
  return needsVenv ? `export PATH="${bins}:$PATH" && ${line}` : line;
}

function inFolder(dir: string, line: string): string {
  return dir === '.' ? line : `cd ${shellQuote(dir)} && ${line}`;
}
