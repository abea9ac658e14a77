import { sign } from 'node:crypto';
import { appendFileSync } from 'node:fs';

const { env } = process;
const encode = (data) => Buffer.from(JSON.stringify(data)).toString('base64url');
const claims = `${encode({ alg: 'RS256' })}.${encode({ iss: env['INPUT_CLIENT-ID'], exp: Date.now() / 1000 + 600 })}`;
const jwt = `${claims}.${sign('sha256', Buffer.from(claims), env['INPUT_PRIVATE-KEY']).toString('base64url')}`;

async function call(method, path) {
  const reply = await fetch(`${env.GITHUB_API_URL}${path}`, { method, headers: { authorization: `bearer ${jwt}` } });
  if (!reply.ok) throw new Error(`${path} answered ${reply.status}.`);
  return reply.json();
}

const { id } = await call('GET', `/repos/${env.GITHUB_REPOSITORY}/installation`);
const { token } = await call('POST', `/app/installations/${id}/access_tokens`);
appendFileSync(env.GITHUB_OUTPUT, `token=${token}\n`);
