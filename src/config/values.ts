// The kinds of value that config keys take, each accepting the ways in which people type it.
import { Cron } from 'croner';
import * as z from 'zod';
import { messageOf } from '../system/errors.ts';
import { parseDuration, SECOND } from './duration.ts';

const NEVER_UNLIMITED = 'must be above 0; a limit cannot be switched off';
const FLAG_OR_GLOBS = 'must be true, false or a list of globs';

/** A value written as text or as a number, which `read` turns into a positive number, or null if it cannot. */
function positive(expected: string, read: (text: string) => number | null): z.ZodType<number, string | number> {
  return z.union([z.string(), z.number()], { error: `must be ${expected}` }).transform((written, context) => {
    const value = read(String(written).trim());
    if (value !== null && value > 0) return value;
    const message = value === 0 || Number(written) <= 0 ? NEVER_UNLIMITED : `must be ${expected}`;
    context.addIssue({ code: 'custom', message: `${message} (found ${JSON.stringify(written)})` });
    return z.NEVER;
  });
}

export const dollars = positive('an amount in US dollars, such as 5 or $2.50', (written) => {
  const amount = /^(?:\$|USD)?\s*(\d*\.?\d+)\s*(?:\$|USD)?$/i.exec(written)?.[1];
  return amount === undefined ? null : Number(amount);
});

export const count = positive('a whole number', (written) => (/^\d{1,9}$/.test(written) ? Number(written) : null));

/** In milliseconds. A bare number is refused: nobody could tell its unit. */
export const duration = positive(
  'a time of at least one second with its unit, such as 90s, 30m, 2h or 1d',
  (written) => {
    const ms = parseDuration(written);
    return ms !== null && ms > 0 && ms < SECOND ? null : ms;
  },
);

export const text = z.string().trim().min(1, 'must not be empty');

/** An alias is one word, in any letter case. A cloud's model id must stay as it is. */
export const model = text.transform((written) => (/^[a-z]+$/i.test(written) ? written.toLowerCase() : written));

/** YAML 1.2 reads `yes`, `no`, `on` and `off` as text, which few people expect. */
export const flag = z.union([z.boolean(), z.stringbool()], { error: 'must be true or false' });

/** A command line. YAML reads the commands `true` and `false` as booleans. */
export const command = z.union([text, z.boolean().transform(String)], { error: 'must be a command line' });

/** Safe in a branch name, a comment command and a Mermaid id. */
export const name = z
  .string()
  .regex(/^[A-Za-z0-9][\w-]{0,63}$/, 'must be at most 64 letters, digits, dashes and underscores');

/** As a set-up action takes it: `22`, `3.12.x`, `lts/*`, `^1.22`. YAML would read an unquoted 3.10 as 3.1. */
export const toolchainVersion = z
  .union([z.string(), z.int()], { error: 'must be a version in quotes, such as "3.10"' })
  .transform((written) => String(written).trim())
  .refine((version) => /^[\w^~<>=*][\w.+/^~<>=* -]*$/.test(version), 'must be a version, such as "22" or "lts/*"');

export const relativePath = text
  .transform((path) => path.replaceAll('\\', '/').replace(/^(\.\/)+(?=.)/, ''))
  .refine(
    (path) => !/^(\/|[a-z]:\/)/i.test(path) && !path.split('/').includes('..'),
    'must be a path inside the repository',
  );

/** One glob may stand for a list, but a bare word may not, since it is more likely a misspelt `true` or `false`. */
export const flagOrGlobs = z.union(
  [
    flag,
    z.array(relativePath).transform((globs) => globs.length > 0 && globs),
    relativePath.refine((glob) => /[*/.]/.test(glob), FLAG_OR_GLOBS).transform((glob) => [glob]),
  ],
  { error: FLAG_OR_GLOBS },
);

export const cron = text.superRefine((pattern, context) => {
  try {
    if (pattern.split(/\s+/).length !== 5) throw new Error('it needs five fields');
    if (!new Cron(pattern).nextRun()) throw new Error('that date never comes');
  } catch (error) {
    const cause = messageOf(error).replace(/^CronPattern: /, '');
    context.addIssue({ code: 'custom', message: `must be a cron line such as "17 5 * * 1-5": ${cause}` });
  }
});

export const timeZone = text.refine((zone) => {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone: zone }));
  } catch {
    return false;
  }
}, 'must be an IANA time zone, such as Europe/Berlin');

/** A list, or one item standing for the list of itself. */
export function listOf<Item extends z.ZodType>(
  item: Item,
): z.ZodType<z.output<Item>[], z.input<Item> | z.input<Item>[]> {
  return z.union([z.array(item), item.transform((one) => [one])]);
}

/** Claude Code's variables could take its requests past the spending cap, and Leash's steer the runners' reporters. */
export const variableName = z
  .string()
  .regex(/^[A-Za-z_][\w.-]*$/, 'must be the name of an environment variable')
  .refine((written) => !/^(ANTHROPIC_|CLAUDE|LEASH_)/i.test(written), 'is reserved for Leash and Claude Code');
