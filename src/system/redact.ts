import { looksSecret } from './environment.ts';
import type { Environment } from './workspace.ts';

/** The values that must not be shown, each with the name of the environment variable that holds it. */
export type Secrets = readonly { name: string; value: string }[];

const MASK = '[redacted]';
// Anything shorter, such as the password "postgres", would match ordinary text.
const SHORTEST_SECRET = 12;
// Names like SSH_AUTH_SOCK and PRIVATE_KEY_PATH say where a secret is, and their values are in honest logs.
const POINTS_ELSEWHERE = /_(PATH|FILE|DIR|SOCK)$|^GIT_CONFIG_KEY_/i;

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
const KEY_WITH_BODY = new RegExp(`${KEY_HEADER}[^]{0,160}?[A-Za-z\\d+/]{60}`);
const URL_PASSWORD = /(?<=:\/\/)[^\s/:@"']{0,256}:[^\s/@"']{1,2048}(?=@)/g;
const AUTHORIZATION = /(\bauthorization["']?: ?["']?(?:basic|bearer|token) )[\w.~+/=-]{12,}/gi;

export function secretsIn(env: Environment): Secrets {
  return Object.entries(env)
    .filter(([name]) => (looksSecret(name) || name === 'ANTHROPIC_CUSTOM_HEADERS') && !POINTS_ELSEWHERE.test(name))
    .map(([name, value = '']) => ({ name, value: value.trim() }))
    .filter(({ value }) => value.length >= SHORTEST_SECRET);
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
 * The kind of secret that `text` holds, such as "a GitHub token", or null. A password in a URL does not count:
 * honest code is full of `postgres://user:password@localhost`.
 */
export function findSecret(text: string, secrets: Secrets): string | null {
  if (spellings(secrets).some((secret) => text.includes(secret))) return 'a secret from the environment';
  if (KEY_WITH_BODY.test(text)) return 'a private key';
  return Object.entries(TOKENS).find(([, shape]) => text.search(shape) >= 0)?.[0] ?? null;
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
