// Whether a text names a file, as an import or a path would.
import { posix } from 'node:path';
import { isCode } from '../edits.ts';

// Such a file is imported by the name of its folder.
const ENTRY_POINT = /^(index|mod|__init__)$/;

/** A file's name up to its first dot, not counting one that it starts with. */
export function stemOf(path: string): string {
  return posix.basename(path).replace(/(?<=.)\..*/s, '');
}

export function namesFile(text: string, path: string): boolean {
  const { base, name, dir } = posix.parse(path);
  const module = quoted(ENTRY_POINT.test(name) || path.endsWith('.go') ? posix.basename(dir) : name);
  const forms = [String.raw`(?<![\w.-])${quoted(base)}(?![\w-])`, ...(module ? importForms(path, module) : [])];
  return new RegExp(forms.join('|'), 'm').test(text);
}

/** As the end of a path or as one of its parts, in quotes. */
export function namesFolder(text: string, folder: string): boolean {
  return new RegExp(String.raw`["'\x60/]${quoted(posix.basename(folder))}["'\x60/]`).test(text);
}

function importForms(path: string, module: string): string[] {
  if (path.endsWith('.py')) return [String.raw`^\s*(?:from|import) .*\b${module}\b`, `No module named '.*${module}'`];
  if (path.endsWith('.rs')) return [String.raw`\bmod ${module}\b`];
  if (/\.(java|kt|scala|cs|swift)$/.test(path)) return [String.raw`\b${module}\b`];
  // TypeScript is imported under the name of its output. Code often builds the name of a data file from its stem.
  return [String.raw`${isCode(path) ? '/' : String.raw`["'\x60/]`}${module}(?:\.[cm]?js)?["'\x60]`];
}

function quoted(text: string): string {
  return text.replace(/[^\w-]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
