// A connector given by `url`: an MCP server on loopback, which the real Claude Code calls.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { useRealWorld } from '../support/fixtures.ts';
import { MADE_UP_KEY } from '../support/machine.ts';
import { call, write } from '../support/model.ts';
import { config } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

/** `refusals` holds an HTTP status for each MCP method that is to fail. */
async function useDesk({ refusals = {} as Record<string, number>, settings = '' } = {}) {
  const heard: { method?: string; params?: object; headers: object }[] = [];
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST' || request.url !== '/mcp') return void response.writeHead(405).end();
    const { id, method, params } = JSON.parse(await text(request));
    heard.push({ method, params, headers: request.headers });
    if (refusals[method] || id === undefined) return void response.writeHead(refusals[method] ?? 202).end();
    const result = {
      initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: 'desk', version: '1' } },
      'tools/list': { tools: [{ name: 'ticket', inputSchema: { type: 'object' } }] },
      'tools/call': { content: [{ type: 'text', text: 'Ticket 12 is open.' }] },
    }[method];
    const answer = result ? { result } : { error: { code: -32601, message: 'Unknown' } };
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const world = await useRealWorld({
    files: config(`
connectors:
  help-desk: { url: "http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp", ${settings} }
loops:
  tickets: { connectors: help-desk, steps: [{ prompt: Note the ticket. }] }`),
    script: fixer([call('mcp__help-desk__ticket', { number: 12 }), write('notes.md', 'Open.\n')]),
  });
  return { world, heard };
}

test("serves the fixer and not the verifier, and gets none of Leash's credentials", async () => {
  const { world, heard } = await useDesk();
  const { requests } = world.model;
  expect(await world.leash(['run', 'tickets'])).toMatchObject({ outcome: 'proposed' });
  expect(heard.filter(({ method }) => method === 'tools/call')).toMatchObject([
    { params: { name: 'ticket', arguments: { number: 12 } } },
  ]);
  expect(requests[1]?.toolResults).toEqual([{ text: 'Ticket 12 is open.', isError: false }]);
  expect(requests.find(({ role }) => role === 'verifier')?.tools).not.toContain('mcp__help-desk__ticket');
  for (const secret of [MADE_UP_KEY, world.env.GITHUB_TOKEN]) expect(JSON.stringify(heard)).not.toContain(secret);
});

test.each([
  ['wants a sign-in', { refusals: { initialize: 401 } }, 'did not start'],
  ['cannot list its tools', { refusals: { 'tools/list': 500 } }, 'offers no tools'],
  ['is given variables', { settings: 'env: [DESK_TOKEN]' }, 'would reach nothing'],
])('one that %s ends the run before it spends', async (_, desk, cause) => {
  const { world } = await useDesk(desk);
  expect(await world.leash(['run', 'tickets'])).toMatchObject({ exitCode: 2, reason: expect.stringContaining(cause) });
  expect(world.model.requests).toEqual([]);
});
