// Reduces one failure message by patterns. Where there are reruns to compare, `stable-parts.ts` does better.
import { stripVTControlCharacters } from 'node:util';
import { withPartsOf } from '../runners/name-parts.ts';
import type { TestCase } from '../runners/tests.ts';
import { hashOf } from '../system/hash.ts';

type Replacements = readonly (readonly [RegExp, string])[];

// Repeats are bounded, so that a huge message costs linear time.
const CLOCK: Replacements = [
  [/\b\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?/g, '<time>'],
  [/(?<![\w:])\d\d:\d\d:\d\d(?:[.,]\d+)?\b/g, '<time>'],
  [/\b1\d{12}\b/g, '<time>'],
  [/(?<![\w.])(?:\d+[hm])?\d+(?:\.\d+)? ?(?:[nµμum]?s|(?:milli)?seconds?|secs?)\b/g, '<duration>'],
];

// Stored fingerprints were taken with exactly these rules, so the list is closed.
const NOISE: Replacements = [
  // The folder of one of Leash's checkouts.
  [/(?:file:\/\/)?(?:\/[^\s/'"():]{1,100}){0,12}\/leash-\w{4,12}\/[a-z-]{1,30}[-_]\w{4,12}\/?/g, ''],
  [/\/pytest-of-[^\s/]{1,100}\/pytest-\d+/g, '/pytest'],
  [/(?<![\w.])(?:\/private)?(?:\/var\/folders\/[^\s/]+\/[^\s/]+\/T|(?:\/var)?\/tmp)\/[\w.-]+/g, '<tmp>'],
  ...CLOCK,
  [/\b0x[\da-f]{9,}\b|(?<=\bat |\+)0x[\da-f]+\b/gi, '<address>'],
  [/\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/gi, '<uuid>'],
  [/(\blocalhost|\b\d{1,3}(?:\.\d{1,3}){3}|\[::1?\]|::1?):\d{2,5}\b/g, '$1:<port>'],
  [/\b(port|pid|process|goroutine)([ :=]{1,2})\d+/gi, '$1$2<number>'],
  [/\(node:\d+\)|(?<=thread '[^'\n]{1,200}' )\(\d+\)/g, '(<number>)'],
];

const POSITIONS: Replacements = [
  // Stack frames, and the lines of source that runners quote around a failure.
  [/^[ \t]*(?:(?:at|❯) .*(?::\d+\)?|<anonymous>\)?|\(index \d+\))(?: \{)?|>? *\d* \|.*)$/gm, ''],
  [/(\.[a-z]{1,5})(?::\d+){1,2}/gi, '$1'],
  [/\bline \d+/g, 'line'],
  // Stored fingerprints were taken without these lines.
  [/^Its cause: .*$/gm, ''],
];

const PLACES: Replacements = [
  // A run's own checkouts and temporary folders.
  [/(?:file:\/\/)?(?:\/[^\s/'"():]{1,100}){0,12}\/leash-\w{6}\/[\w-]{1,50}\/?/g, ''],
  // A line that only points at the characters above it.
  [/^E?[ ?^~+-]{1,500}$/gm, ''],
];

const VALUES: Replacements = [
  [/'[^']{0,200}'|"[^"]{0,200}"/g, '<text>'],
  [/-?\d+(?:\.\d+)?/g, '<number>'],
];

function asPlainText(message: string): string {
  return stripVTControlCharacters(message).replaceAll('\r\n', '\n');
}

function rewrite(text: string, rules: Replacements): string {
  return rules.reduce((result, [pattern, replacement]) => result.replace(pattern, replacement), text).trim();
}

/** The message without what differs from run to run: colours, times, addresses, ports, pids and temporary paths. */
export function normaliseMessage(message: string): string {
  return rewrite(asPlainText(message), NOISE);
}

/** Without what reruns cannot show to be noise, because it holds still through a run: the time, and where things are. */
export function withoutClockOrPlace(message: string): string {
  return rewrite(asPlainText(message), [...PLACES, ...CLOCK, ...POSITIONS]);
}

function withoutPositions(message: string): string {
  return rewrite(normaliseMessage(message), POSITIONS);
}

/** A short hash that changes with what was asserted, but not when the code around it moves. */
export function fingerprintOf({ message }: { message: string }): string {
  return hashOf(withoutPositions(message).replace(/\s+/g, ' '), 12);
}

/** A message may repeat the port or date in its test's name. This puts back those of the name that the id holds. */
export function messageAsFirstNamed({ id, name, message }: Pick<TestCase, 'id' | 'name' | 'message'>): string {
  return id.endsWith(`::${name}`) ? message : withPartsOf(message, name, id.split('::').slice(2).join('::'));
}

/** The error's main line without its strings and numbers. Failures with the same cause usually share it. */
export function causeOf({ message }: { message: string }): string {
  const lines = withoutPositions(message).split('\n');
  // pytest quotes the test's source first, and marks the error with an E.
  return rewrite(lines.find((line) => line.startsWith('E  ')) ?? lines[0] ?? '', VALUES);
}
