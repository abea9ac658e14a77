import type { Checkout } from '../system/checkouts.ts';
import type { GateContext } from './clean-checkout.ts';
import type { PatchUnderTest } from './patch-result.ts';
import type { Side, WithSide } from './trials.ts';

export async function withTrialCheckouts<T>(
  { checkouts, runner }: GateContext,
  { base, tree }: PatchUnderTest,
  use: (withSide: WithSide) => Promise<T>,
): Promise<T> {
  const made = new Map<Side, Checkout>();
  try {
    return await use(async (side, run) => {
      let checkout = made.get(side);
      if (!checkout) {
        checkout = await checkouts.create(
          side === 'base' ? base : await checkouts.trees.commit(tree, [base], 'The change under review'),
          'agent',
        );
        made.set(side, checkout);
        await runner.setUp(checkout.workspace);
      }
      return run(checkout.workspace);
    });
  } finally {
    for (const checkout of made.values()) await checkout.remove();
  }
}
