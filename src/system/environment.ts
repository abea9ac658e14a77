import { LeashError } from './errors.ts';
import type { Environment } from './workspace.ts';

/** Leash's own credentials. The Action's inputs arrive as INPUT_*, and the App's keys under Probot's names. */
const LEASH_CREDENTIALS =
  /^(ANTHROPIC_.*|CLAUDE_CODE_OAUTH_.*|(GITHUB|GH)_(ENTERPRISE_)?TOKEN|INPUT_.*|APP_ID|PRIVATE_KEY(_PATH)?|WEBHOOK_(SECRET|PROXY_URL))$/i;

/** Not secret, but they control the Actions runner, git, an agent that holds keys or a test runner above Leash. */
const CONTROL_VARIABLES = [
  /^(GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)|ACTIONS_.*|STATE_.*)$/,
  /^GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|PREFIX|NAMESPACE|CONFIG.*|SSH.*|.*OBJECT_DIRECTOR(Y|IES))$/,
  /ASKPASS/,
  /^(SSH_AUTH_SOCK|SSH_AGENT_PID|GPG_AGENT_INFO|DBUS_SESSION_BUS_ADDRESS|NODE_TEST_CONTEXT)$/,
];

// Whole words only, so that TOKENIZERS_PARALLELISM, KEYBOARD and GIT_AUTHOR_NAME are left alone.
const SECRET_WORD =
  /(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|APIKEY)(_|$)|(^|_)(KEYS?|PASS|PAT|AUTH|JWT|COOKIE|DSN|WEBHOOK)(_|$)|_PWD$|CONNECTION_?STRING/i;

export function looksSecret(name: string): boolean {
  return SECRET_WORD.test(name.replace(/([a-z])([A-Z])/g, '$1_$2').replaceAll('-', '_'));
}

/** What children inherit of Leash's environment. */
export function childEnvironment(env: Environment, passEnv: readonly string[]): Environment {
  const refused = passEnv.find((name) => LEASH_CREDENTIALS.test(name));
  if (refused) {
    throw new LeashError(
      `pass-env lists ${refused}, which is reserved for Leash's own credentials. Remove it, and if the tests need a credential, give them their own under another name.`,
    );
  }
  const withheld = (name: string): boolean =>
    LEASH_CREDENTIALS.test(name) || looksSecret(name) || CONTROL_VARIABLES.some((control) => control.test(name));
  return Object.fromEntries(Object.entries(env).filter(([name]) => passEnv.includes(name) || !withheld(name)));
}
