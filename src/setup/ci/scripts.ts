// What a call stands for, if it names a package script, a make target or a shell script of the repository.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { shellQuote } from '../../runners/command-line.ts';
import { Folder } from '../../runners/detect/folder.ts';
import { scriptsOf } from '../../runners/detect/javascript.ts';
import type { Documents } from './documents.ts';
import type { Variables } from './expressions.ts';
import { recipeOf } from './makefile.ts';
import type { Call } from './shell.ts';

export interface Script {
  source: 'package.json' | 'Makefile' | 'file';
  text: string;
  dir: string;
}

const FOLDER_OPTION = /^(--prefix|--dir|--cwd|-C)$/;
const QUIET = /^(-s|--silent|--if-present|-j\d*)$/;

export function scriptBehind(documents: Documents, call: Call, dir: string, env: Variables): Script | null {
  const [program = '', ...rest] = call.words;
  if (/^(npm|pnpm|yarn|bun|make)$/.test(program)) {
    const at = rest.findIndex((word) => FOLDER_OPTION.test(word));
    const folder = new Folder(documents.root, at < 0 ? dir : posix.join(dir, rest[at + 1] ?? ''));
    const args = call.typed
      .slice(1)
      .filter((word, index) => !QUIET.test(word) && (at < 0 || index < at || index > at + 1));
    return program === 'make' ? makeTargets(documents, folder.dir, args, env) : packageScript(folder, program, args);
  }
  const folder = new Folder(documents.root, dir);
  if (program === 'node' && rest[0] === '--run') return packageScript(folder, 'npm', ['run', ...call.typed.slice(2)]);
  if (/^(run-[sp]|npm-run-all2?|concurrently)$/.test(program)) return severalScripts(folder, rest);

  const isShell = /^(ba)?sh$/.test(program);
  if (isShell && /^-\w*c$/.test(rest[0] ?? '')) return { source: 'file', text: rest[1] ?? '', dir };
  const path = isShell ? rest.find((word) => !word.startsWith('-')) : program;
  const text = path && (isShell || path.includes('/')) ? documents.text(posix.join(dir, path)) : null;
  return text !== null && (isShell || /^#!.*\b(ba)?sh\b|^(?!#!)/.test(text)) ? { source: 'file', text, dir } : null;
}

function packageScript(folder: Folder, manager: string, words: string[]): Script | null {
  const isRun = /^run(-script)?$/.test(words[0] ?? '');
  const [called = '', ...args] = words.slice(isRun ? 1 : 0);
  const name = called === 't' ? 'test' : called.replaceAll(/['"]/g, '');
  const isBuiltIn = !isRun && (manager === 'npm' ? name !== 'test' : name === 'install' || manager === 'bun');
  const scripts = scriptsOf(folder);
  // pnpm runs every script that a pattern matches. Only a prefix is read, which is how it is mostly used.
  const start = manager === 'pnpm' ? /^\/\^([\w:-]+)(?:\.[*+])?\/$/.exec(name)?.[1] : undefined;
  if (start) return severalScripts(folder, [`${start}*`]);
  const picksPackages = manager === 'npm' && args.some((word) => /^(-ws?|--workspaces?)(=|$)/.test(word));
  if (isBuiltIn || picksPackages || !scripts.has(name)) return null;
  // npm keeps the options before `--` for itself.
  const handedOn = args.filter(
    (word, at) => word !== '--' && (manager !== 'npm' || !word.startsWith('-') || args.slice(0, at).includes('--')),
  );
  const hook = (prefix: string): string[] =>
    scripts.has(prefix + name) ? [`${manager} run ${shellQuote(prefix + name)}`] : [];
  const text = [...hook('pre'), [scripts.get(name), ...handedOn].join(' '), ...hook('post')].join('\n');
  return { source: 'package.json', text, dir: folder.dir };
}

function severalScripts(folder: Folder, words: string[]): Script | null {
  const names = [...scriptsOf(folder).keys()];
  const called = words.flatMap((word) =>
    word ? names.filter((name) => picomatch.isMatch(name, word.replace(/^npm:/, ''))) : [],
  );
  const text = called.map((name) => `npm run ${shellQuote(name)}`).join('\n');
  return called.length > 0 ? { source: 'package.json', text, dir: folder.dir } : null;
}

function makeTargets(documents: Documents, dir: string, words: string[], env: Variables): Script | null {
  const makefile = documents.text(posix.join(dir, 'Makefile'));
  if (makefile === null || words.some((word) => word.startsWith('-'))) return null;
  const assigned = words
    .filter((word) => word.includes('='))
    .map((word) => word.replaceAll(/['"]/g, '').split(/=(.*)/s));
  const targets = words.filter((word) => !word.includes('='));
  const given = { ...env, ...Object.fromEntries(assigned) };
  const several = targets.map((target) => ['make', target, ...words.filter((word) => word.includes('='))].join(' '));
  const text = targets.length > 1 ? several.join('\n') : recipeOf(makefile, targets[0], given);
  return text === null ? null : { source: 'Makefile', text, dir };
}
