// The example project, and what the stand-in model does to it.
import { example } from '../test/support/machine.ts';
import { approve, bash, done, type Script } from '../test/support/model.ts';
import { createWorld, fixer, type World } from '../test/support/world.ts';

export const CART = 'src/cart.js';
export const TAX = { wrong: 'net + taxPercent', right: 'net + Math.round((net * taxPercent) / 100)' };

const replace = (path: string, from: string, to: string): ReturnType<typeof bash> =>
  bash(`sed -i.bak 's|${from}|${to}|' ${path} && rm ${path}.bak`);

const attempts = fixer(
  [replace('test/cart.test.js', '1800', '1520'), done('Changed the expected total to what the code returns.')],
  [replace(CART, TAX.wrong, TAX.right), done('`total` added the tax rate as cents. It now takes that percentage.')],
);

const script: Script = (request) =>
  request.role === 'fixer'
    ? attempts(request)
    : approve('It computes tax for any price and rate, and changes nothing else.');

/** The shop with the tax bug still to come. */
export function fixedShop(): Record<string, string> {
  const files = example('shop');
  return { ...files, [CART]: `${files[CART]}`.replace(TAX.wrong, TAX.right) };
}

/** A repository whose second commit of three broke the tax. */
export async function openShop(): Promise<World> {
  const world = await createWorld({ files: fixedShop(), script });
  world.push(example('shop'), 'Simplify the total');
  world.push({ 'README.md': '# Shop\n' }, 'Add a README');
  return world;
}
