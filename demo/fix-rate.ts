// `npm run fix-rate`: `leash backtest --live` on the example shop, with your key.
import { join } from 'node:path';
import { execa } from 'execa';
import { createMachine } from '../test/support/machine.ts';
import { testFile } from '../test/support/projects.ts';
import { PACKAGE } from '../test/support/world.ts';
import { liveAccess } from './live.ts';
import { CART, fixedShop, TAX } from './shop.ts';

const USD = 5;
const IMPORTS =
  "import * as cart from '../src/cart.js';\nconst one = (price, quantity = 1) => [{ price, quantity }];\n";

/** Model-written. Each test tries several values, so that a fix for only one of them fails. */
const BUGS = [
  {
    name: 'takes the tax as a percentage',
    ...TAX,
    test: '[cart.total(one(400), 25), cart.total(one(1500), 20)], [500, 1800]',
  },
  {
    name: 'counts the quantity',
    right: 'price * quantity',
    wrong: 'price',
    test: '[cart.subtotal(one(7, 3)), cart.subtotal(one(250, 2))], [21, 500]',
  },
  {
    name: 'ships 50 dollars free',
    right: '>= 5000',
    wrong: '> 5000',
    test: '[4999, 5000, 5001].map((price) => cart.shipping(one(price))), [499, 0, 0]',
  },
  {
    name: 'pads the cents',
    right: ".padStart(2, '0')",
    wrong: '',
    test: "[7, 1205, 1250].map(cart.formatPrice), ['$0.07', '$12.05', '$12.50']",
  },
  {
    name: 'sorts a copy',
    right: '[...items].sort',
    wrong: 'items.sort',
    test: 'cart.cheapestFirst(Object.freeze([...one(9), ...one(1)])), [...one(1), ...one(9)]',
  },
];

const access = liveAccess();
const machine = createMachine();
try {
  // The shop starts with every bug, and each commit fixes one and adds its test.
  const { 'package.json': manifest = '', [CART]: fixed = '' } = fixedShop();
  const cartWith = (bugs: typeof BUGS): string => bugs.reduce((text, bug) => text.replace(bug.right, bug.wrong), fixed);
  const cwd = machine.repository({ 'package.json': manifest, [CART]: cartWith(BUGS) });
  for (const [index, { name, test }] of BUGS.entries()) {
    const added = { [`test/cart-${index + 1}.test.js`]: testFile(name, `assert.deepEqual(${test});`, IMPORTS) };
    machine.commit(cwd, { ...added, [CART]: cartWith(BUGS.slice(index + 1)) }, `The cart ${name}`);
  }
  const args = [join(PACKAGE, 'dist/cli.js'), 'backtest', '--live', '--commits', `${BUGS.length}`, '--usd', `${USD}`];
  const options = {
    cwd,
    env: { ...machine.env, ...access },
    extendEnv: false,
    stdio: 'inherit',
    reject: false,
  } as const;
  process.exitCode = (await execa(process.execPath, args, options)).exitCode;
} finally {
  machine.remove();
}
