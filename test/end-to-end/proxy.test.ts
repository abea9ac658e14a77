// Every client that Leash has, against a real proxy. All addresses are on loopback.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { getDefaultBranch } from '../../src/github/repository.ts';
import { fetchFor } from '../../src/system/proxy.ts';
import { useAgent } from '../agent/rig.ts';
import { useApp } from '../app/rig.ts';
import { useRig } from '../github/rig.ts';
import { useRealWorld } from '../support/fixtures.ts';
import { write } from '../support/model.ts';
import { FIXES, maths } from '../support/projects.ts';
import { forward, PROXY_PASSWORD, useProxy, useServer } from '../support/proxy.ts';
import { fixer } from '../support/world.ts';

const useSite = () => useServer(createServer((_, response) => response.end('hello')));

describe('the variables', () => {
  test.each([
    [{ HTTP_PROXY: '<url>' }, true],
    [{ http_proxy: '<url>' }, true],
    [{ http_proxy: '', HTTP_PROXY: '<bare>' }, true],
    [{ HTTP_PROXY: '<url>', NO_PROXY: 'example.com,127.0.0.1:1' }, true],
    [{ HTTP_PROXY: '<url>', NO_PROXY: 'example.com, 127.0.0.1' }, false],
    [{ HTTP_PROXY: '<url>', no_proxy: '*' }, false],
    [{ HTTPS_PROXY: '<url>' }, false],
    [{}, false],
  ])('with %j, an http address is proxied: %s', async (variables, isProxied) => {
    const [proxy, site] = [await useProxy(), await useSite()];
    const env = JSON.stringify(variables).replace('<url>', proxy.url).replace('<bare>', proxy.url.slice(7));
    expect(await (await fetchFor(JSON.parse(env))(`http://${site.host}`)).text()).toBe('hello');
    expect(proxy.seen()).toEqual(isProxied ? [`CONNECT ${site.host}`] : []);
  });

  test("the process's own are not read", async () => {
    const [given, other, site] = [await useProxy(), await useProxy(), await useSite()];
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv('http_proxy', other.url).stubEnv('no_proxy', '*');
    await fetchFor({ HTTPS_PROXY: given.url })(`http://${site.host}`);
    await fetchFor({ HTTP_PROXY: given.url })(`http://${site.host}`);
    expect([given.seen(), other.seen()]).toEqual([[`CONNECT ${site.host}`], []]);
  });

  test.each(['socks5://me:hunter@127.0.0.1:1', 'http://me:hunter#2@127.0.0.1:1', 'me:hunter%@127.0.0.1:1', 'hunter 2'])(
    '%s fails only the requests that are meant for it, and is not quoted',
    async (address) => {
      const url = `http://${(await useSite()).host}`;
      await expect(fetchFor({ http_proxy: address })(url)).rejects.toMatchObject({
        cause: { message: expect.stringMatching(/^the proxy must be an http or https address(?!.*hunter)/) },
      });
      for (const env of [{ http_proxy: address, no_proxy: '127.0.0.1' }, { https_proxy: address }]) {
        expect(await (await fetchFor(env)(url)).text()).toBe('hello');
      }
    },
  );
});

test('a run with the real Claude Code reaches the model and GitHub through the proxy, and nothing else does', async () => {
  const world = await useRealWorld({ files: maths('add'), script: fixer([write('src/add.js', FIXES.add)]) });
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(world.machine.root, name));
  const subject = ['-subj', '/CN=model', '-addext', 'subjectAltName=IP:127.0.0.1'];
  await execa`openssl req -x509 -newkey rsa:2048 -nodes -days 1 -keyout ${key} -out ${cert} ${subject}`;
  const tls = { key: readFileSync(key), cert: readFileSync(cert) };
  const model = await useServer(createTlsServer(tls, (client) => forward(client, new URL(world.model.url).port)));
  const proxy = await useProxy();
  const env = {
    ANTHROPIC_BASE_URL: `https://${model.host}`,
    NODE_EXTRA_CA_CERTS: cert,
    https_proxy: proxy.url,
    HTTP_PROXY: proxy.url,
    NO_PROXY: 'example.com',
  };

  const report = await world.leash(['run'], { env });
  expect([report.outcome, world.repo.pulls.length], report.reason).toEqual(['proposed', 1]);
  expect(proxy.seen()).toEqual([`CONNECT ${model.host}`, `CONNECT 127.0.0.1:${world.github.port}`].sort());
  expect(JSON.stringify(report)).not.toMatch(new RegExp(`${PROXY_PASSWORD}|Warning`));
});

test('with NO_PROXY=*, neither the meter nor Claude Code uses the proxy', async () => {
  const proxy = await useProxy();
  const { run } = await useAgent(fixer([]), { env: { HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url, NO_PROXY: '*' } });
  expect([(await run()).end, proxy.seen()]).toEqual(['finished', []]);
});

test("the Action's client uses the proxy", async () => {
  const { repo, github, action } = await useRealWorld({ files: maths() });
  const proxy = await useProxy();
  const { number } = repo.openIssue({ title: 'Help' });
  const { log } = await action(
    repo.events.issueComment(repo.comment(number, '/loop-help')),
    {},
    { HTTP_PROXY: proxy.url },
  );
  expect(repo.commentsOn(number).at(-1)?.body, log).toContain('/loop-fix');
  expect(proxy.seen()).toEqual([`CONNECT 127.0.0.1:${github.port}`]);
});

test("the App's clients use the proxy, for its tokens too", async () => {
  const proxy = await useProxy();
  const { github, say, orders } = await useApp({ env: { http_proxy: proxy.url } });
  await say('/loop-fix');
  expect([orders().length, proxy.seen()]).toEqual([1, [`CONNECT 127.0.0.1:${github.port}`]]);
  expect(proxy.sent()).toMatch(/access_tokens HTTP.*dispatches HTTP/s);
});

describe('a proxy that fails is named, without its password', () => {
  test.each([
    ['is dead', 'did not answer: ECONNREFUSED'],
    ['hangs up', 'did not answer: UND_ERR_SOCKET'],
    ['wants another password', 'refused the connection with status 407'],
  ])("to GitHub's client, if it %s", async (fault, said) => {
    const [proxy, { fake, as }] = [await useProxy({ hangsUp: fault === 'hangs up' }), await useRig()];
    if (fault === 'is dead') await proxy.close();
    const github = as(fake.tokens.actions, { env: { HTTP_PROXY: `http://leash:wrong-password@${proxy.host}` } });
    await expect(getDefaultBranch(github)).rejects.toMatchObject({
      message: `Could not read ${github.owner}/${github.repo}: no answer from GitHub (the proxy at ${proxy.host} ${said}). Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY, then try again.`,
    });
  });

  test('to the meter, which charges nothing', async () => {
    const proxy = await useProxy();
    await proxy.close();
    const { run, model, agent, transcript } = await useAgent([], { env: { HTTP_PROXY: proxy.url } });
    await expect(run()).rejects.toMatchObject({
      message: `Could not reach ${model.url} (the proxy at ${proxy.host} did not answer: ECONNREFUSED). Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY.`,
    });
    expect([agent.spentUsd(), model.requests]).toEqual([0, []]);
    expect(transcript.join('\n')).not.toContain(PROXY_PASSWORD);
  });
});
