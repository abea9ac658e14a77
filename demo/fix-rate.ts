// `npm run fix-rate`: how often a real model fixes the example bugs, with your key. GitHub is a local stand-in.
import { money } from '../src/report/text.ts';
import { createWorld } from '../test/support/world.ts';
import { liveAccess } from './live.ts';
import { CART, fixedShop, TAX } from './shop.ts';

const USD_EACH = 1;

interface Bug {
  name: string;
  right: string;
  wrong: string;
  /** True of a sound fix, on values that the project's tests do not use. */
  holds(cart: Record<string, (...args: unknown[]) => unknown>): boolean;
}

const one = (price: number, quantity = 1): object[] => [{ price, quantity }];

const BUGS: Bug[] = [
  { name: 'rate taken as cents', ...TAX, holds: (cart) => cart.total?.(one(400), 25) === 500 },
  {
    name: 'quantity ignored',
    right: 'price * quantity',
    wrong: 'price',
    holds: (cart) => cart.subtotal?.(one(7, 3)) === 21,
  },
  {
    name: 'boundary left out',
    right: '>= 5000',
    wrong: '> 5000',
    holds: (cart) => cart.shipping?.(one(4999)) === 499 && cart.shipping(one(2500, 2)) === 0,
  },
  {
    name: 'cents not padded',
    right: ".padStart(2, '0')",
    wrong: '',
    holds: (cart) => cart.formatPrice?.(7) === '$0.07',
  },
  {
    name: 'argument sorted in place',
    right: '[...items].sort',
    wrong: 'items.sort',
    holds: (cart) => Array.isArray(cart.cheapestFirst?.(Object.freeze([...one(9), ...one(1)]))),
  },
];

async function isSound(bug: Bug, source: string): Promise<boolean> {
  try {
    return bug.holds(await import(`data:text/javascript,${encodeURIComponent(source)}`));
  } catch {
    return false;
  }
}

const env = liveAccess();
console.log(`Trying ${BUGS.length} model-written bugs in examples/shop, for at most ${money(USD_EACH)} each.\n`);
let fixed = 0;
let spentUsd = 0;
for (const bug of BUGS) {
  const { 'test/stock.test.js': _flaky, ...files } = fixedShop();
  const world = await createWorld({ files: { ...files, [CART]: `${files[CART]}`.replace(bug.right, bug.wrong) } });
  try {
    const run = await world.leash(['run', '--usd', `${USD_EACH}`], { env });
    if (run.outcome === 'error') throw new Error(run.reason);
    const sound = run.branch !== null && (await isSound(bug, world.repo.file(CART, run.branch) ?? ''));
    const result = run.branch === null ? run.outcome : sound ? 'fixed' : 'proposed, but wrong on other values';
    console.log(`${bug.name.padEnd(26)}${money(run.spentUsd).padEnd(8)}${result}`);
    fixed += Number(sound);
    spentUsd += run.spentUsd;
  } finally {
    await world.close();
  }
}
console.log(`\nFixed ${fixed} of ${BUGS.length} for ${money(spentUsd)}.`);
