// Reads a check's output for the places that it complains of. A place counts only if it starts its line and the
// checkout has the file, so quoted code, stack traces, echoed commands and summary tables add nothing.
import { statSync } from 'node:fs';
import { join, posix } from 'node:path';

export interface Finding {
  /** From the repository's root. */
  file: string;
  line: number | null;
  message: string;
}

export interface CheckFindings {
  /** The errors or, if there are none, the warnings. */
  findings: Finding[];
  /** How many there are, with those that the tool left unlisted. Null if the output does not say. */
  count: number | null;
}

// What a tool or a task runner puts before each line: `[warn] `, `vet: `, `web:lint: `, `Would reformat: `.
const PREFIX = /^(?:\[[\w:@/-]+\] |[\w @/:-]{1,60}?: (?=\S)|\+\+\+ )/;
// `a.ts`, `a.ts:3:5: text`, `a.ts(3,5): text`, `a.ts:3:5 - text`, `a.ts: text` or `a.ts format ━━━`.
const PLACE = /^([^\s:][^:]*?)(?:(?::(\d+)(?::\d+)?|\((\d+),\d+\))(?::| -)?(?: (.*))?|: (.*)| (\S+ +━.*)|\t.*)?$/;
// ESLint and its like name the file once, and indent the findings below it.
const UNDER_HEADING = /^\s+(?:[✖⚠]\s+)?(\d+):\d+\s+(.*)/;
// Ruff and Cargo give the message first, and the place on the next line.
const UNDER_MESSAGE = /^\s*--> (.+):(\d+):\d+$/;
// Biome gives the place and the rule first, and the message below.
const UNDER_RULE = /^ {2}([×✖!⚠iℹ]) (.*)/;
const ANNOTATION = /^::(error|warning) .*?\bfile=([^,]+),line=(\d+).*?::(.*)/;
const MINOR = /^(warning|note|info|help)\b/i;
const ERROR_TOTAL = /^(?:Found|✖ \d+ problems? \() ?(\d+) errors?\b/;
const WARNING_TOTAL = /^Found (\d+) warnings?\b/;
const GAVE_UP = /\btoo many errors$/;

export function readFindings(lines: readonly string[], root: string, dir: string): CheckFindings {
  const reader = new FindingsReader((path) =>
    [posix.join(dir, path), posix.normalize(path)].find(
      (file) => !/^(\.\.|\/)|node_modules\//.test(file) && isFile(join(root, file)),
    ),
  );
  for (const line of lines) reader.read(line.trimEnd());
  return reader.result();
}

interface Entry extends Finding {
  isMinor: boolean;
}

class FindingsReader {
  private readonly entries: Entry[] = [];
  /** In GitHub Actions, a tool may print each finding a second time, as a workflow command. */
  private readonly annotations: Entry[] = [];
  private previous = '';
  private isUnderHeading = false;
  private awaitsMessage = false;
  private unlistedErrors = 0;
  private statedWarnings = 0;
  /** Where the entries begin that no total has covered yet. A command may run several tools. */
  private sinceTotal = 0;
  private gaveUp = false;

  constructor(private readonly fileAt: (path: string) => string | undefined) {}

  read(text: string): void {
    if (GAVE_UP.test(text)) this.gaveUp = true;
    else if (/^\s|^-->/.test(text)) this.readDetail(text);
    else if (!this.readTotal(text) && !this.readAnnotation(text) && !this.readPlace(text)) {
      this.readPlace(text.replace(PREFIX, ''));
    }
    this.previous = text;
  }

  result(): CheckFindings {
    const entries = this.entries.length > 0 ? this.entries : this.annotations;
    const errors = entries.filter(({ isMinor }) => !isMinor);
    const errorCount = Math.max(errors.length, this.errorsFrom(0) + this.unlistedErrors);
    const count = errorCount || Math.max(entries.length, this.statedWarnings);
    return {
      findings: (errorCount > 0 ? errors : entries).map(({ file, line, message }) => ({ file, line, message })),
      count: count === 0 || this.gaveUp ? null : count,
    };
  }

  private readPlace(text: string): boolean {
    const [, path, line, lineInBrackets, ...messages] = PLACE.exec(text) ?? [];
    const file = path && this.fileAt(path);
    this.isUnderHeading = Boolean(file);
    if (!file) return false;
    const message = messages.find(Boolean) ?? '';
    const number = line ?? lineInBrackets ?? /\((\d+):\d+\)$/.exec(message)?.[1];
    this.entries.push(entryOf(file, number, message.replace(/(?<! ) +(FIXABLE +)?━+$/, '')));
    this.awaitsMessage = message.endsWith('━');
    return true;
  }

  private readDetail(text: string): void {
    const last = this.entries.at(-1);
    const [, path, lineOfArrow] = UNDER_MESSAGE.exec(text) ?? [];
    const file = path && this.fileAt(path);
    if (file) this.entries.push(entryOf(file, lineOfArrow, this.previous));
    if (file || !last) return;

    const [, sign, explanation] = UNDER_RULE.exec(text) ?? [];
    if (sign && this.awaitsMessage) {
      Object.assign(last, { message: `${last.message}: ${explanation}`, isMinor: !'×✖'.includes(sign) });
      this.awaitsMessage = false;
    }
    const [, line, message = ''] = UNDER_HEADING.exec(text) ?? [];
    if (!line || !this.isUnderHeading) return;
    if (last.line === null) this.entries.pop();
    this.entries.push({ ...entryOf(last.file, line, message), isMinor: MINOR.test(message) || text.includes('⚠') });
  }

  private readTotal(text: string): boolean {
    this.statedWarnings += Number(WARNING_TOTAL.exec(text)?.[1] ?? 0);
    const total = ERROR_TOTAL.exec(text)?.[1];
    if (total === undefined) return false;
    this.unlistedErrors += Math.max(0, Number(total) - this.errorsFrom(this.sinceTotal));
    this.sinceTotal = this.entries.length;
    return true;
  }

  private readAnnotation(text: string): boolean {
    const [, level, path, line, message = ''] = ANNOTATION.exec(text) ?? [];
    const file = path && this.fileAt(path);
    if (file) this.annotations.push({ ...entryOf(file, line, message), isMinor: level === 'warning' });
    return level !== undefined;
  }

  private errorsFrom(start: number): number {
    return this.entries.slice(start).filter(({ isMinor }) => !isMinor).length;
  }
}

function entryOf(file: string, line: string | undefined, message: string): Entry {
  return {
    file,
    line: line ? Number(line) : null,
    message: message.replace(/\s+/g, ' '),
    isMinor: MINOR.test(message),
  };
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
