// The schema's complaints, in words for the person who wrote the config.
import type * as z from 'zod';
import type { Mistake } from './mistakes.ts';
import { suggest } from './spelling.ts';

const KINDS: Record<string, string> = {
  object: 'a map of keys',
  record: 'a map of names',
  array: 'a list',
  string: 'text',
};

export function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_type') {
    return issue.input === undefined ? 'is missing' : `must be ${KINDS[issue.expected] ?? issue.expected}`;
  }
  if (issue.code === 'invalid_value') {
    const choices = issue.values.map(String);
    return `must be one of ${choices.join(', ')}.${suggest(String(issue.input), choices)}`;
  }
  // Only here is the schema at hand, so its keys travel in the message to `toMistakes`.
  if (issue.code === 'unrecognized_keys') return Object.keys((issue.inst as z.ZodObject).shape).join(' ');
  return undefined;
}

export function toMistakes(issue: z.core.$ZodIssue): Mistake[] {
  const key = issue.path.map(String);
  const inside = (nested: z.core.$ZodIssue[]): Mistake[] =>
    nested.flatMap((inner) => toMistakes({ ...inner, path: [...issue.path, ...inner.path] }));
  if (issue.code === 'invalid_key') return inside(issue.issues);
  if (issue.code === 'invalid_union' && issue.message === 'Invalid input') return inside(intendedForm(issue.errors));
  if (issue.code !== 'unrecognized_keys') return [{ key, message: issue.message }];
  const known = issue.message.split(' ');
  return issue.keys.map((name) => ({
    key: [...key, name],
    message: `is not a known key.${suggest(name, known) || ` The keys here are ${known.join(', ')}.`}`,
  }));
}

/** Of the forms that a key may take, the issues of the one that the writer seems to have meant. */
function intendedForm(forms: z.core.$ZodIssue[][]): z.core.$ZodIssue[] {
  const wrongKind = (issue: z.core.$ZodIssue): boolean =>
    issue.path.length === 0 &&
    (issue.code === 'invalid_type' ||
      (issue.code === 'invalid_value' && issue.values.length === 1) ||
      (issue.code === 'invalid_union' && issue.errors.every((form) => form.every(wrongKind))));
  return forms.find((form) => !form.every(wrongKind)) ?? forms.at(-1) ?? [];
}
