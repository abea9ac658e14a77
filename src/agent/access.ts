// How this environment reaches a model.
import { LeashError } from '../system/errors.ts';
import type { Environment } from '../system/workspace.ts';

export interface Credential {
  kind: 'credential';
  variable: (typeof CREDENTIALS)[number];
  secret: string;
  /** Without a slash at the end. */
  baseUrl: string;
  /** From ANTHROPIC_CUSTOM_HEADERS, for a gateway. */
  headers: Headers;
}

export interface CloudProvider {
  kind: 'cloud';
  variable: string;
  name: string;
  /** The provider's own variables, credentials among them. */
  env: Environment;
  /** The credential files that those variables name. */
  files: string[];
}

export type ModelAccess = Credential | CloudProvider;

const CREDENTIALS = ['ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_AUTH_TOKEN'] as const;

const CLOUDS = [
  { name: 'Amazon Bedrock', variable: 'CLAUDE_CODE_USE_BEDROCK', own: /^AWS_|^(ANTHROPIC|CLAUDE_CODE)_.*BEDROCK/ },
  {
    name: 'Google Vertex AI',
    variable: 'CLAUDE_CODE_USE_VERTEX',
    own: /^(GOOGLE|GCLOUD|CLOUDSDK|CLOUD_ML|VERTEX)_|^(ANTHROPIC|CLAUDE_CODE)_.*VERTEX/,
  },
  { name: 'Microsoft Foundry', variable: 'CLAUDE_CODE_USE_FOUNDRY', own: /^AZURE_|^(ANTHROPIC|CLAUDE_CODE)_.*FOUNDRY/ },
];

const SWITCHED_ON = /^(1|true|yes|on)$/i;
const NOT_VISIBLE_ASCII = /[^!-~]/;

/** Sends nothing. Throws if no credential is set, or if one cannot be right. */
export function findModelAccess(env: Environment): ModelAccess {
  const cloud = CLOUDS.find(({ variable }) => SWITCHED_ON.test(env[variable]?.trim() ?? ''));
  if (cloud) {
    const own = variablesMatching(env, cloud.own);
    const files = Object.values(variablesMatching(own, /_(FILE|CREDENTIALS)$/)).flatMap((path) => path || []);
    return { kind: 'cloud', variable: cloud.variable, name: cloud.name, env: own, files };
  }

  const variable = CREDENTIALS.find((name) => env[name]?.trim());
  if (!variable) {
    throw new LeashError(
      'Claude Code needs a credential. Set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`.',
    );
  }
  const secret = env[variable]?.trim() ?? '';
  if (NOT_VISIBLE_ASCII.test(secret)) {
    throw new LeashError(`${variable} holds a space, a line break or a character that no key has. Copy it again.`);
  }
  return { kind: 'credential', variable, secret, baseUrl: baseUrlOf(env), headers: customHeadersOf(env) };
}

export function variablesMatching(env: Environment, pattern: RegExp): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => pattern.test(name)));
}

function baseUrlOf(env: Environment): string {
  const text = env.ANTHROPIC_BASE_URL?.trim() || 'https://api.anthropic.com';
  const url = URL.canParse(text) ? new URL(text) : null;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw new LeashError(
      'ANTHROPIC_BASE_URL must be an http or https address with no password or query, such as https://gateway.example.com/anthropic.',
    );
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}

function customHeadersOf({ ANTHROPIC_CUSTOM_HEADERS = '' }: Environment): Headers {
  const lines = ANTHROPIC_CUSTOM_HEADERS.split('\n').filter((line) => line.trim());
  try {
    // Split at the first colon only, since a value may hold more.
    return new Headers(lines.map((line) => line.trim().split(/\s*:(.*)/, 2)));
  } catch {
    // The library's own message would quote the line, which may hold a key.
    throw new LeashError('ANTHROPIC_CUSTOM_HEADERS must hold one `Name: value` on each line.');
  }
}
