import { HOUR, parseDuration, SECOND } from '../config/duration.ts';
import { LeashError } from '../system/errors.ts';
import type { Environment } from '../system/workspace.ts';

export interface AppSettings {
  appId: number;
  webhookSecret: string;
  host: string;
  port: number;
  apiUrl: string;
  logLevel: (typeof LOG_LEVELS)[number];
  redeliverEveryMs: number;
  /** The secret of each outside webhook, by `owner/repo/event` in lower case. */
  hookSecrets: ReadonlyMap<string, string>;
}

const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal'] as const;
const HOOK = /^([\w.-]+\/[\w.-]+\/[\w.-]{1,100})=(.+)$/;
const SHORTEST_HOOK_SECRET = 16;

export function readSettings(env: Environment): AppSettings {
  const value = (name: string, fallback = ''): string => env[name]?.trim() || fallback;
  const refuse = (name: string, expected: string): never => {
    throw new LeashError(`${name} must be ${expected}.`);
  };
  const integer = (name: string, fallback: string, most: number, expected: string): number => {
    const written = value(name, fallback);
    return /^\d+$/.test(written) && Number(written) <= most ? Number(written) : refuse(name, expected);
  };

  const webhookSecret = value('WEBHOOK_SECRET');
  // "development" is the secret that Probot falls back to, so everybody knows it.
  if (!webhookSecret || webhookSecret === 'development') {
    refuse('WEBHOOK_SECRET', "set to the App's own webhook secret. Without one, anyone could send it events");
  }
  if (!value('PRIVATE_KEY') && !value('PRIVATE_KEY_PATH')) {
    refuse('PRIVATE_KEY', "set to the text of the App's .pem file, or PRIVATE_KEY_PATH to its path");
  }
  const enterprise = value('GHE_HOST') && `${value('GHE_PROTOCOL', 'https')}://${value('GHE_HOST')}/api/v3`;
  const apiUrl = (enterprise || value('GITHUB_API_URL', 'https://api.github.com')).replace(/\/+$/, '');
  if (!/^https?:\/\/[^/]+(\/api\/v3)?$/.test(apiUrl) || !URL.canParse(apiUrl)) {
    if (enterprise) refuse('GHE_HOST', 'a bare host such as github.example.com, with GHE_PROTOCOL https or http');
    refuse('GITHUB_API_URL', 'the address of an API, such as https://github.example.com/api/v3');
  }
  const every = parseDuration(value('LEASH_REDELIVER_EVERY', '1m')) ?? 0;
  const level = value('LOG_LEVEL', 'info').toLowerCase();
  return {
    appId: integer('APP_ID', '', Number.MAX_SAFE_INTEGER, "the number shown as App ID on the App's settings page"),
    webhookSecret,
    host: value('HOST', 'localhost'),
    port: integer('PORT', '3000', 65_535, 'a port number'),
    apiUrl,
    logLevel: LOG_LEVELS.find((known) => known === level) ?? refuse('LOG_LEVEL', `one of ${LOG_LEVELS.join(', ')}`),
    redeliverEveryMs: every >= SECOND && every <= HOUR ? every : refuse('LEASH_REDELIVER_EVERY', 'from 1s to 1h'),
    hookSecrets: readHookSecrets(value('LEASH_HOOK_SECRETS')),
  };
}

/** Errors name an entry by its place, because any part of a malformed one may be the secret. */
function readHookSecrets(list: string): Map<string, string> {
  const secrets = new Map<string, string>();
  const entries = list.split(/[\s,]+/).filter(Boolean);
  for (const [index, entry] of entries.entries()) {
    const refuse = (fault: string): never => {
      throw new LeashError(`Entry ${index + 1} of LEASH_HOOK_SECRETS ${fault}.`);
    };
    const [, hook = '', secret = ''] = HOOK.exec(entry) ?? refuse('must have the form OWNER/REPO/EVENT=SECRET');
    if (secret.length < SHORTEST_HOOK_SECRET) refuse(`needs a secret of at least ${SHORTEST_HOOK_SECRET} characters`);
    if (secrets.has(hook.toLowerCase())) refuse('names the same webhook as an earlier one. Keep one');
    if ([...secrets.values()].includes(secret)) {
      refuse("has an earlier one's secret, which would open both. Give it its own");
    }
    secrets.set(hook.toLowerCase(), secret);
  }
  return secrets;
}
