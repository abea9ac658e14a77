import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { manifest, named, OWN_PACKAGES, statuses, useProject } from '../../runners/rig.ts';
import { writeFiles } from '../../support/machine.ts';

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

test('playwright: a browser tests the page of a web server, which starts afresh for each run', async () => {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const server = (total: number) =>
    `require('node:http').createServer((_, response) => response.end('<html><h1>${total}</h1>')).listen(${port}, '127.0.0.1');`;
  const launchOptions = {
    executablePath: execaSync('sh', ['-c', 'command -v chromium']).stdout,
    // The browser looks up no name, so it reaches nothing but the server.
    args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  };
  const config = {
    webServer: { command: 'node server.js', url },
    use: { baseURL: url, screenshot: 'on', launchOptions },
  };
  const { dir, tests, changes } = await useProject(
    {
      'package.json': manifest('playwright test'),
      'playwright.config.js': `module.exports = ${JSON.stringify(config)};`,
      'server.js': server(100),
      'cart.spec.js': `const { test, expect } = require('@playwright/test');
        test('shows the total', async ({ page }) => { await page.goto('/'); expect(await page.textContent('h1')).toBe('120'); });`,
    },
    OWN_PACKAGES,
  );
  const run = await tests.runAll();
  expect(statuses(run)).toEqual({ 'shows the total': 'failed' });
  expect(named(run, 'shows the total').message).toContain('Received: "100"');
  expect(changes()).toBe('');
  writeFiles(dir, { 'server.js': server(120) });
  expect(await tests.runAlone(named(run, 'shows the total'))).toEqual({ result: 'pass', message: '' });
});
