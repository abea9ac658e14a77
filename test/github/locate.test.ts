import { expect, test } from 'vitest';
import { locateRepository } from '../../src/github/locate.ts';

const at = (server: string, apiUrl: string) => ({
  owner: 'acme',
  repo: 'demo.js',
  apiUrl,
  webUrl: `${server}/acme/demo.js`,
});
const SERVER = 'https://git.example.com';
const API = `${SERVER}/api/v3`;
const LOOPBACK = 'http://127.0.0.1:8099';

test.each([
  'https://github.com/acme/demo.js',
  'https://github.com/acme/demo.js.git/',
  'https://x-access-token:secret@GitHub.com/acme/demo.js.git\n',
  'git@github.com:acme/demo.js.git',
  'github.com:/acme/demo.js',
  'ssh://git@ssh.github.com:443/acme/demo.js.git',
  'git://github.com/acme/demo.js.git',
])('%j is on github.com', (remote) => {
  expect(locateRepository(remote, { GITHUB_API_URL: '' })).toEqual(at('https://github.com', 'https://api.github.com'));
});

test.each([
  ['git@git.example.com:acme/demo.js.git', { GITHUB_SERVER_URL: `${SERVER}/` }, at(SERVER, API)],
  [`${SERVER}/acme/demo.js`, { GITHUB_API_URL: API, GITHUB_REPOSITORY: 'other/name' }, at(SERVER, API)],
  [
    'a@a.ghe.com:acme/demo.js',
    { GITHUB_API_URL: 'https://api.a.ghe.com' },
    at('https://a.ghe.com', 'https://api.a.ghe.com'),
  ],
  [
    'a@a.ghe.com:acme/demo.js',
    { GITHUB_SERVER_URL: 'https://a.ghe.com' },
    at('https://a.ghe.com', 'https://api.a.ghe.com'),
  ],
  [`${LOOPBACK}/acme/demo.js.git`, { GITHUB_API_URL: `${LOOPBACK}/api/v3` }, at(LOOPBACK, `${LOOPBACK}/api/v3`)],
  ['/srv/mirror.git', { GITHUB_API_URL: API, GITHUB_REPOSITORY: 'acme/demo.js' }, at(SERVER, API)],
  ['git@github.com:acme/demo.js', { GITHUB_API_URL: LOOPBACK }, at('https://github.com', LOOPBACK)],
])('%s is found with %o', (remote, env, expected) => {
  expect(locateRepository(remote, env)).toEqual(expected);
});

test.each([
  ['https://gitlab.com/acme/demo.git', {}],
  ['https://github.com.example.com/acme/demo.git', {}],
  ['https://github.com@example.com/acme/demo.git', {}],
  ['https://github.com/acme', {}],
  ['/acme/demo.git', { GITHUB_API_URL: API }],
  ['../demo.git', { GITHUB_SERVER_URL: SERVER, GITHUB_REPOSITORY: 'acme/demo' }],
])('%s is not on GitHub with %o', (remote, env) => {
  expect(locateRepository(remote, env)).toBeNull();
});

test('a variable that is no URL is named', () => {
  expect(() => locateRepository('/srv/demo', { GITHUB_API_URL: 'git.example.com' })).toThrow('GITHUB_API_URL is not');
});
