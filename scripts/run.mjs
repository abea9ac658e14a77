// Runs a TypeScript program of this repository on Node 20: node scripts/run.mjs FILE [ARGUMENTS]
import { rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { embedForEsbuild } from './embed.mjs';

const [entry] = process.argv.splice(2, 1);
const outfile = resolve(`node_modules/.cache/leash/run-${process.pid}.mjs`);

await build({
  entryPoints: [entry],
  outfile,
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  plugins: [embedForEsbuild],
});
process.on('exit', () => rmSync(outfile, { force: true }));
await import(pathToFileURL(outfile).href);
