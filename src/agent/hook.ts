// Claude Code runs this for every hook. It forwards the call to Leash and applies the response. With no response, it blocks.
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import type { HookResponse } from './hook-handler.ts';

function applyResponse({ block, output }: HookResponse): void {
  if (output) process.stdout.write(JSON.stringify(output));
  if (block === undefined) return;
  process.stderr.write(block);
  process.exitCode = 2;
}

const fail = (): void => applyResponse({ block: 'Leash did not answer.' });

request(process.env.LEASH_HOOK_URL ?? '', { method: 'POST', agent: false }, (response) => {
  json(response).then((body) => applyResponse(body as HookResponse), fail);
})
  .on('error', fail)
  .end(readFileSync(0));
