// Which values in the environment are secrets. The variable's name must suggest one, and the value must be able to be one.
import { looksSecret } from './environment.ts';

// Anything shorter, such as "true", "3600" or the password "postgres", would match ordinary text.
const SHORTEST_SECRET = 12;
// Names like SSH_AUTH_SOCK and PRIVATE_KEY_PATH say where a secret is, and their values appear in ordinary logs.
const NAMES_A_FILE = /_(PATH|FILE|DIR|SOCK)$|^GIT_CONFIG_KEY_/i;
const NAMES_A_HOST = /_(HOST(NAME)?|DOMAIN|PROXY)$/i;
const MAY_HOLD_CREDENTIALS = /^(ANTHROPIC_CUSTOM_HEADERS|(HTTPS?|ALL)_PROXY)$/i;

const FILE_PATH = /^(~|\.{1,2})?\/[\w./ -]+$/;
const HOST_AND_PORT = /^[\w.-]+:\d{1,5}$/;
/** What people write in an address, such as `callback`, `signIn`, `oauth2` or `8080`. Anything else may be a token. */
const WORD = /^([A-Za-z][a-z]{0,19}([A-Z][a-z]{1,19}){0,2}\d{0,2}|\d{1,5})$/;

export function isSecretValue(name: string, value: string): boolean {
  if (!(looksSecret(name) || MAY_HOLD_CREDENTIALS.test(name)) || NAMES_A_FILE.test(name)) return false;
  if (value.length < SHORTEST_SECRET) return false;
  // A key in base64 can start with a slash too.
  if (FILE_PATH.test(value)) return holdsToken(value, SHORTEST_SECRET);
  const isHost = !value.includes('://') && (HOST_AND_PORT.test(value) || NAMES_A_HOST.test(name));
  return !isPlainAddress(isHost ? `http://${value}` : value);
}

function isPlainAddress(value: string): boolean {
  if (!/^[a-z][\w+.-]*:\/\/[^\s@]+$/i.test(value) || !URL.canParse(value)) return false;
  const { hostname, pathname, search, searchParams, hash } = new URL(value);
  if ([...searchParams.keys()].some(looksSecret)) return false;
  // Host names and folders often hold a short generated id. In a webhook's path, even a short one is the credential.
  return !holdsToken(hostname, SHORTEST_SECRET) && !holdsToken(`${pathname}${search}${hash}`, 1);
}

function holdsToken(text: string, shortest: number): boolean {
  return text.split(/[^A-Za-z\d]+/).some((part) => part.length >= shortest && !WORD.test(part));
}
