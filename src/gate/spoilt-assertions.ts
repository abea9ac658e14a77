// A test also passes if it no longer reaches its assertion, as when it loops over a list that is now empty, or if a
// helper no longer compares. So the assertion that failed on the base is spoilt, and the test must fail with the patch.
import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import type { TestCase } from '../runners/tests.ts';
import { declaresTests } from './behaviour.ts';
import { linesOf } from './edits.ts';

/** A test's file with a change that makes the test fail, provided that the changed line runs. */
export interface PlantedFault {
  /** What the failure's message then holds. */
  name: string;
  line: number;
  /** The assertion is about an error that was caught, so a fix may rightly never get there. */
  handlesError: boolean;
  /** With only the assertion that failed changed. */
  one: string;
  /** With every assertion changed. */
  all: string;
}

const ASSERTION =
  /(?<![\w.$'"`])(?:assert\w*|expect\w*|check\w*|verify\w*|t\.\w+|self\.assert\w+|require\.\w+)\s*[.(]|^\s*assert /;
// Reaching one of these is the failure, so a fix rightly avoids it.
const ALWAYS_FAILS =
  /\b(?:fail|ifError|unreachable|throw|raise)\b|\b(?:assert|ok|true|expect)[ (](?:false|False|true|0)\b|\b(?:err|error|e), (?:null|undefined)\b/;
const BRANCHES = /\b(?:for|while|if|return|try|catch|except|switch|forEach|map|every|continue|break)\b/;
const STRING = /(['"`]).*?\1/g;
const HANDLES_ERROR = /\b(?:catch|except|recover)\b|\bif\W+\w*\.?err/i;
const LAST_LITERAL = /(?<![\w.'"])(\d+|['"](?=[^'"]*['"]))(?=(?:[^'"]*['"])?[\s)\]};,]*$)/;
const NEGATED = /!|\b(?:not|false|falsy|doesNot\w+|not[A-Z]\w+)\b|False|Falsy/;
// How far above the reported line its statement may start.
const MAX_STATEMENT_LINES = 8;

/** Null if the failure names no assertion in the test's own file, or nothing in the test can branch around it. */
export function plantFault(test: TestCase, file: string, text: string): PlantedFault | null {
  const lines = linesOf(text);
  const name = `z${randomBytes(8).toString('hex')}`;
  const spoil = (line: string): string => withFault(file, line, name);
  const at = failedLine(test, file, lines, (line) => spoil(line) !== line);
  if (at === null) return null;
  const start = lines.findLastIndex((line, index) => index <= at && declaresTests(line));
  const head = lines
    .slice(Math.max(start, 0), at + 1)
    .join('\n')
    .replace(STRING, '');
  // In Go the assertion is itself an `if`.
  if (!BRANCHES.test(file.endsWith('.go') ? head.replace(/\bif\b.*$/, '') : head)) return null;
  return {
    name,
    line: at + 1,
    handlesError: HANDLES_ERROR.test(head),
    one: lines.with(at, spoil(lines[at] ?? '')).join('\n'),
    all: lines.map(spoil).join('\n'),
  };
}

/**
 * The test's file, with another expected value in the assertion that failed. Null unless that assertion hands a value
 * of some other code to one of `functions`, and ends in a number or a string.
 */
export function withWrongExpectation(
  test: TestCase,
  file: string,
  text: string,
  functions: readonly string[],
): string | null {
  const lines = linesOf(text);
  // A call with two arguments, or two calls.
  const call = String.raw`\b(?:${functions.join('|')})\(`;
  const compares = new RegExp(String.raw`${call}(?:[^(),'"]|\([^()]*\))+, *[^\s)]|${call}.*${call}`);
  const at = functions.length === 0 ? null : failedLine(test, file, lines, (line) => compares.test(line));
  const line = lines[at ?? -1] ?? '';
  const wrong = line.replace(LAST_LITERAL, (start) => `${start}7919`);
  return at === null || wrong === line || NEGATED.test(line) ? null : lines.with(at, wrong).join('\n');
}

/** The index of the nearest line that `isAssertion` accepts, from the one that the failure names upwards. */
function failedLine(
  { message }: TestCase,
  file: string,
  lines: readonly string[],
  isAssertion: (line: string) => boolean,
): number | null {
  const reported = message
    .split(`${posix.basename(file)}:`)
    .slice(1)
    .map((rest) => Number.parseInt(rest, 10) - 1);
  for (const last of reported.filter((index) => index >= 0)) {
    for (let at = last; at >= 0 && at > last - MAX_STATEMENT_LINES; at--) {
      const line = lines[at] ?? '';
      if (isAssertion(line)) return at;
      // Go reports the line inside the `if`, and a chain of calls the line of its last link.
      if (!/^\s*(?:\.|\)|\}\)\.|[tb]\.(?:Error|Fatal|Fail))/.test(line)) break;
    }
  }
  return null;
}

/** The line, made to throw before its assertion. */
function withFault(file: string, line: string, name: string): string {
  if (file.endsWith('.go')) {
    const check = /^\s*(?=if .*(?:[!=]=|!\w|[<>]).*\{|(?:assert|require)\.\w+\()/;
    return line.replace(check, (indent) => `${indent}panic("${name}"); `);
  }
  if (ALWAYS_FAILS.test(line.replace(STRING, ''))) return line;
  return line.replace(ASSERTION, (found) => (found.endsWith('assert ') ? `${found}${name} and ` : `${name}.${found}`));
}
