import { generateKeyPairSync } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findNewSecret, redactor, secretsIn } from '../../src/system/redact.ts';
import { MADE_UP_KEY } from '../support/machine.ts';

const KEY = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString().trim();
const HEADER = KEY.split('\n')[0];
const findSecret = (text, secrets) => findNewSecret(text, secrets, { containsText: async () => false }, 'HEAD');
const known = (...values) => values.map((value) => ({ name: 'API_TOKEN', value }));
const filler = (length) => 'aB3'.repeat(length).slice(0, length);

test('secretsIn takes credentials, and leaves settings, paths and short values', () => {
  const secrets = secretsIn({
    ANTHROPIC_API_KEY: `${MADE_UP_KEY}\n`,
    'INPUT_GITHUB-TOKEN': 'from-an-action-input',
    npm_config__authToken: 'from-the-npm-config',
    ANTHROPIC_BASE_URL: 'http://127.0.0.1:4000',
    INPUT_LOOP: 'upgrade-dependencies',
    SSH_AUTH_SOCK: '/tmp/ssh-abcdef/agent.1',
    PWD: '/home/developer/project',
    PGPASSWORD: 'postgres',
    UNSET_TOKEN: undefined,
  });
  expect(secrets.map(({ value }) => value)).toEqual([MADE_UP_KEY, 'from-an-action-input', 'from-the-npm-config']);
});

test.each([
  ['AUTH_URL', 'http://localhost:3000'],
  ['AUTH_URL', 'https://dev-ab12cd34.us.example.com/oauth2/v2.0/signIn?redirect=/home'],
  ['WEBHOOK_URL', 'http://127.0.0.1:8080/api/webhooks/github'],
  ['TOKEN_ENDPOINT', 'http://[::1]:8080/realms/master/protocol/openid-connect/token'],
  ['DATABASE_DSN', 'postgres://localhost:5432/shop_test'],
  ['AUTH_SERVER', 'localhost:50051'],
  ['COOKIE_DOMAIN', 'shop.example.com'],
  ['HTTPS_PROXY', 'proxy.example.com:3128'],
  ['NO_PROXY', 'localhost,127.0.0.1'],
  ['GOOGLE_APPLICATION_CREDENTIALS', '/tmp/build-Xy3kQ9/service account.json'],
  ['SSH_KEY', '~/.ssh/id_ed25519'],
  ['JWT_KEY', './test/keys/private.pem'],
  ['AUTH_ENABLED', 'true'],
])('%s=%s is no secret', (name, value) => {
  expect(secretsIn({ [name]: value })).toEqual([]);
});

test.each([
  ['SLACK_WEBHOOK_URL', `https://hooks.example.com/services/T0/B0/${'x'.repeat(24)}`],
  ['WEBHOOK_URL', 'https://hooks.example.com/catch/12345/ab3de9/'],
  ['WEBHOOK_URL', 'https://example.com/ping/1b4e28ba-2fa1-11d2-883f-0016d3cca427'],
  ['WEBHOOK_URL', 'https://eo1a2b3c4d5e6f7.example.com'],
  ['WEBHOOK_URL', 'https://example.com/notify?token=hunter'],
  ['SENTRY_DSN', 'https://public@example.com/1'],
  ['DATABASE_DSN', 'postgres://shop:hunter@localhost/shop'],
  ['https_proxy', 'http://me:hunter@proxy.example.com:3128'],
  ['HTTP_PROXY', 'me:hunter@proxy.example.com:3128'],
  ['AWS_SECRET_ACCESS_KEY', `/${filler(20)}/${filler(18)}`],
  ['DB_PASSWORD', 'correct.horse.battery'],
  ['API_TOKEN', '123456789012'],
])('%s=%s is a secret', (name, value) => {
  expect(secretsIn({ [name]: value })).toEqual([{ name, value }]);
});

test.each([
  ['an Anthropic key', MADE_UP_KEY],
  ['an Anthropic key', `sk-ant-oat01-${filler(90)}`],
  ['a GitHub token', `ghp_${filler(36)}`],
  ['a GitHub token', `ghs_123456_${filler(36)}.${filler(200)}.${filler(40)}-_${filler(40)}`],
  ['a GitHub token', `github_pat_${filler(22)}_${filler(59)}`],
  ['an AWS access key', `AKIA${'Q7'.repeat(8)}`],
  ['an npm token', `npm_${filler(36)}`],
  ['a Slack token', `xoxb-${'1'.repeat(12)}-${filler(30)}`],
  ['a private key', KEY],
  ['a private key', JSON.stringify(KEY).slice(1, -1)],
  ['a private key', KEY.replaceAll('\n', '\r\n+')],
])('%s is found and masked whole (%#)', async (kind, secret) => {
  expect(await findSecret(`before "${secret}" after`, [])).toBe(kind);
  expect(redactor([])(`before "${secret}" after`)).toBe('before "[redacted]" after');
});

test.each([
  ['https://x-access-token:hunter2@example.com/a.git', 'https://[redacted]@example.com/a.git'],
  ['redis://:hunter2@localhost:6379', 'redis://[redacted]@localhost:6379'],
  [`AUTHORIZATION: basic ${filler(40)}==`, 'AUTHORIZATION: basic [redacted]'],
  [`cut off: ${KEY.slice(0, 60)}`, 'cut off: [redacted]'],
  [`if (pem.startsWith('${HEADER}`, "if (pem.startsWith('[redacted]"],
])('%j is masked in a log but not refused in a patch', async (text, masked) => {
  expect(redactor([])(text)).toBe(masked);
  expect(await findSecret(text, [])).toBeNull();
});

test.each([
  'http://localhost:3000/@vite/client and ssh://git@example.com:22/a',
  'AKIAIOSFODNN7EXAMPLE',
  'sk-ant-... or ghp_yourtoken',
  'npm_config_fetch_retry_maxtimeout_in_seconds',
])('%j is left alone', async (text) => {
  expect(redactor(known(''))(text)).toBe(text);
  expect(await findSecret(text, known(''))).toBeNull();
});

test('a known secret is caught as it is, in JSON, in a URL and in base64', async () => {
  await fc.assert(
    fc.asyncProperty(fc.string({ minLength: 12, unit: 'grapheme' }), async (secret) => {
      for (const text of [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)]) {
        expect(redactor(known(secret))(`<${text}>`)).toBe('<[redacted]>');
        expect(await findSecret(text, known(secret))).toBe('a secret, the value of the environment variable API_TOKEN');
      }
      expect(redactor(known(secret))(Buffer.from(secret).toString('base64'))).toMatch(/^\[redacted]=*$/);
    }),
    { seed: 1 },
  );
});

test('a secret that contains another leaves no remainder', () => {
  expect(redactor(known('inner-secret', 'an-inner-secret-too'))('an-inner-secret-too')).toBe('[redacted]');
});

// Quadratic matching would need hours for these, and so hit the test's time limit.
test.each(['a', '://a:', 'ghs_1', 'sk-ant-', `${HEADER} `, 'authorization: '])(
  '2 MB of %j is no secret',
  async (unit) => {
    const text = unit.repeat(2e6 / unit.length);
    expect(await findSecret(text, known(MADE_UP_KEY))).toBeNull();
    expect(redactor(known(MADE_UP_KEY))(`${text} ${MADE_UP_KEY}`)).not.toContain(MADE_UP_KEY);
  },
);
