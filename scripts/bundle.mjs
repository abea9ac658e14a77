// Builds dist/, or the folder given as the first argument.
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { embedForEsbuild } from './embed.mjs';

const outdir = process.argv[2] ?? 'dist';

// @actions/core imports an HTTP client and a process runner for functions that Leash never calls. Loading them would
// take most of an idle tick.
const dropUnusedActionsCode = {
  name: 'drop-unused-actions-code',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\/(oidc-utils|platform)\.js$/ }, ({ path, resolveDir }) =>
      resolveDir.includes('@actions/core') ? { path: join(resolveDir, path), sideEffects: false } : undefined,
    );
  },
};

await rm(outdir, { recursive: true, force: true });
await build({
  entryPoints: { action: 'src/action/main.ts', post: 'src/action/post.ts', cli: 'src/cli/main.ts' },
  outdir,
  bundle: true,
  splitting: true,
  minify: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  legalComments: 'eof',
  // The same library as ES modules, which leaves out what Leash does not use and loads faster.
  alias: { yaml: './node_modules/yaml/browser/index.js' },
  // Only `leash serve` loads Probot, and it runs from an installed package.
  external: ['probot'],
  // Bundled CommonJS libraries call require() for Node's own modules.
  banner: { js: "import{createRequire as __require}from'node:module';const require=__require(import.meta.url);" },
  plugins: [embedForEsbuild, dropUnusedActionsCode],
});
// Keeps the bundle ESM wherever it is copied to.
await writeFile(join(outdir, 'package.json'), '{ "type": "module" }\n');
