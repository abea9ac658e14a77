// Reads the text of one file for the modules that it imports and the paths that it names.
import { matchesIn, uncommented } from './edits.ts';

export interface Mentions {
  /** As written, except that Python's dotted names become paths. */
  modules: string[];
  /** Strings that may be paths. `*` stands for a part that is computed. */
  paths: string[];
}

const SCRIPT_IMPORT = /\b(?:from|import|require(?:Actual)?|importActual)\s*\(?\s*['"]([^'"\n]+)['"]/g;
const PYTHON_IMPORT = /^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|.*)/gm;
const GO_IMPORT = /^import\s*(\([^)]*\)|.*)/gm;
const GO_EMBED = /^\/\/go:embed +(.*)/gm;
const STRING = /(['"`])((?:(?!\1)[^\\\n]|\\.){0,200})\1/g;
// What separates the parts of one path, as in `join('a', 'b')` or `Path('a') / 'b'`.
const BETWEEN_PARTS = /(['"])\)? *[,/] *f?\1/g;
const HANDLES_PATHS = /join|resolve|path|dir|file|open|read|glob|load|static|URL| \/ /i;
const COMPUTED = /\$?\{[^{}]*\}|%[sdv]/g;
const PATH = /^[\p{L}\p{N}_@./*[\]$+ -]+$/u;

export function mentionsIn(file: string, text: string): Mentions {
  const code = uncommented(text);
  if (file.endsWith('.py')) return { modules: pythonModules(code), paths: pathsIn(code.replace(PYTHON_IMPORT, '')) };
  if (file.endsWith('.go')) {
    const embedded = matchesIn(text, GO_EMBED).flatMap((patterns) => patterns.split(/\s+/));
    return {
      modules: matchesIn(code, GO_IMPORT).flatMap((block) => matchesIn(block, /"([^"]+)"/g)),
      paths: [...embedded, ...pathsIn(code.replace(GO_IMPORT, ''))],
    };
  }
  return { modules: matchesIn(code, SCRIPT_IMPORT), paths: pathsIn(code.replace(SCRIPT_IMPORT, '')) };
}

/** In `from a import b`, `b` may be a module too. */
function pythonModules(code: string): string[] {
  return [...code.matchAll(PYTHON_IMPORT)].flatMap(([, from, list = '']) => {
    const names = matchesIn(list.replace(/#.*|\bas +\w+/g, ''), /[\w.]+/g);
    const dotted = from ? [from, ...names.map((name) => `${from.replace(/(?<=\w)$/, '.')}${name}`)] : names;
    return dotted.map((name) => {
      const dots = name.length - name.replace(/^\.+/, '').length;
      return (dots > 0 ? `./${'../'.repeat(dots - 1)}` : '') + name.slice(dots).replaceAll('.', '/');
    });
  });
}

/** A plain word counts only in a line that handles paths. */
function pathsIn(code: string): string[] {
  const stringsIn = (line: string): string[] =>
    [...line.matchAll(STRING)].map(([, , text = '']) => text.replace(COMPUTED, '*'));
  const found = code.split('\n').flatMap((line) => {
    if (!HANDLES_PATHS.test(line)) return stringsIn(line).filter((text) => /[./]/.test(text));
    return [...stringsIn(line), ...stringsIn(line.replace(BETWEEN_PARTS, '/'))];
  });
  return [...new Set(found)].filter((text) => PATH.test(text) && /[\p{L}\p{N}]/u.test(text));
}
