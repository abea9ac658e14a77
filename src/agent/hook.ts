// Claude Code runs this for every hook. It asks Leash, and does as it is told; if Leash does not answer, it blocks.
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import type { Answer } from './guard.ts';

function obey({ block, output }: Answer): void {
  if (output) process.stdout.write(JSON.stringify(output));
  if (block === undefined) return;
  process.stderr.write(block);
  process.exitCode = 2;
}

const fail = (): void => obey({ block: 'Leash did not answer.' });

request(process.env.LEASH_HOOK_URL ?? '', { method: 'POST', agent: false }, (response) => {
  json(response).then((answer) => obey(answer as Answer), fail);
})
  .on('error', fail)
  .end(readFileSync(0));
