import { isSecretValue } from './secret-values.ts';
import type { Trees } from './trees.ts';
import type { Environment } from './workspace.ts';

/** The values that must not be shown, each with the name of the environment variable that holds it. */
export type Secrets = readonly { name: string; value: string }[];

const MASK = '[redacted]';

// Every pattern either succeeds once it has scanned a run, or scans a bounded one, so hostile text costs linear time.
const TOKENS: Record<string, RegExp> = {
  'an Anthropic key': /\bsk-ant-[a-z]{2,8}\d\d-[\w-]{20,}/g,
  'a GitHub token': /\b(?:ghs_\d{1,20}_[\w.-]{30,}|gh[pousr]_[A-Za-z\d]{36,}|github_pat_\w{40,})/g,
  'an AWS access key': /\b(?:AKIA|ASIA)[A-Z2-7]{16}(?<!EXAMPLE)\b/g,
  'an npm token': /\bnpm_[A-Za-z\d]{36}\b/g,
  'a Slack token': /\bxox[abprs]-\d{8,14}-[A-Za-z\d-]{20,}/g,
};
const KEY_HEADER = '-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----';
// The body may be escaped as in JSON, prefixed as in a diff, or cut off before its last line.
const KEY_BLOCK = new RegExp(`${KEY_HEADER}(?:[^]{0,16000}?-----END [A-Z ]{0,40}-----|[^]{0,16000})`, 'g');
// Code that only names the header, such as a parser, holds no key.
const KEY_WITH_BODY = new RegExp(`${KEY_HEADER}[^]{0,160}?[A-Za-z\\d+/]{60}`, 'g');
const URL_PASSWORD = /(?<=:\/\/)[^\s/:@"']{0,256}:[^\s/@"']{1,2048}(?=@)/g;
const AUTHORIZATION = /(\bauthorization["']?: ?["']?(?:basic|bearer|token) )[\w.~+/=-]{12,}/gi;

export function secretsIn(env: Environment): Secrets {
  return Object.entries(env)
    .map(([name, value = '']) => ({ name, value: value.trim() }))
    .filter(({ name, value }) => isSecretValue(name, value));
}

/** Masks the given secrets and anything shaped like a well-known credential. */
export function redactor(secrets: Secrets): (text: string) => string {
  const known = spellings(secrets);
  const shapes = [KEY_BLOCK, ...Object.values(TOKENS), URL_PASSWORD];
  return (text) =>
    [...known, ...shapes]
      .reduce<string>((masked, secret) => masked.replaceAll(secret, MASK), text)
      .replace(AUTHORIZATION, `$1${MASK}`);
}

/**
 * Describes the first secret in `text` without quoting it, such as "a GitHub token". Null if there is none. It skips what
 * the commit `base` already holds, because a patch cannot leak that.
 */
export async function findNewSecret(
  text: string,
  secrets: Secrets,
  trees: Trees,
  base: string,
): Promise<string | null> {
  for (const { description, value } of matchSecrets(text, secrets)) {
    if (!(await trees.containsText(base, value))) return description;
  }
  return null;
}

/** A password in a URL does not count, because ordinary code is full of `postgres://user:password@localhost`. */
function* matchSecrets(text: string, secrets: Secrets): Generator<{ description: string; value: string }> {
  for (const secret of secrets) {
    if (!spellings([secret]).some((spelling) => text.includes(spelling))) continue;
    yield { description: `a secret, the value of the environment variable ${secret.name}`, value: secret.value };
  }
  for (const [description, shape] of Object.entries({ 'a private key': KEY_WITH_BODY, ...TOKENS })) {
    for (const value of new Set(text.match(shape))) yield { description, value };
  }
}

/** Each secret as it is, in JSON, in a URL and in base64. Longest first, since one may contain another. */
export function spellings(secrets: Secrets): string[] {
  const all = secrets
    .map(({ value }) => value)
    .filter(Boolean)
    .flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      encodeURIComponent(secret),
      Buffer.from(secret).toString('base64').replace(/=+$/, ''),
    ]);
  return [...new Set(all)].sort((a, b) => b.length - a.length);
}
