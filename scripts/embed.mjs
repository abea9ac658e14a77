// Some of Leash's code runs in other processes: reporters, hooks, the watchdog. `import text from './file.ts?embed'`
// gives such a file as one self-contained string, so the bundle needs no files beside it.
import { readFile } from 'node:fs/promises';
import { extname, resolve } from 'node:path';
import { build } from 'esbuild';

const SUFFIX = /\?embed$/;
const FORMATS = { '.ts': 'esm', '.mts': 'esm', '.cts': 'cjs' };
// These go into commands that people paste, so they are made as short as can be. Not every runner can load a module.
const ORDER_SCRIPT = /\/runners\/ordering\/[^/]+$/;

async function embed(path) {
  const format = FORMATS[extname(path)];
  if (!format) return readFile(path, 'utf8');
  const options = { entryPoints: [path], bundle: true, write: false, platform: 'node', target: 'node18', format };
  const short = ORDER_SCRIPT.test(path) && { minify: true, format: extname(path) === '.mts' ? 'esm' : 'cjs' };
  return (await build({ ...options, minifyWhitespace: true, ...short })).outputFiles[0].text;
}

export const embedForEsbuild = {
  name: 'embed',
  setup(bundler) {
    bundler.onResolve({ filter: SUFFIX }, ({ path, resolveDir }) => ({
      path: resolve(resolveDir, path.replace(SUFFIX, '')),
      suffix: '?embed',
    }));
    bundler.onLoad({ filter: /./ }, async ({ path, suffix }) =>
      suffix === '?embed' ? { contents: await embed(path), loader: 'text' } : undefined,
    );
  },
};

export const embedForVite = {
  name: 'embed',
  enforce: 'pre',
  load: async (id) =>
    SUFFIX.test(id) ? `export default ${JSON.stringify(await embed(id.replace(SUFFIX, '')))}` : null,
};
