// The two clean checkouts in which a proof runs.
import { openPatched, openUnpatched } from '../gate/clean-checkout.ts';
import { type CleanRoom, Refused } from '../gate/room.ts';
import type { PreparedCheckout } from '../runners/prepared.ts';
import type { Sides } from './proof.ts';

export class ProofCheckouts {
  private opened: PreparedCheckout[] = [];
  private sides?: Sides;

  constructor(private readonly room: CleanRoom) {}

  /** Checkouts are used again, so a coin decides which side gets which. */
  async open(): Promise<Sides> {
    await this.close();
    const first = Math.random() < 0.5 ? await this.unpatched() : undefined;
    const patched = await this.patched();
    this.sides = { patched: patched.tests, unpatched: (first ?? (await this.unpatched())).tests };
    return this.sides;
  }

  /** As the last runs have left them. */
  async current(): Promise<Sides> {
    return this.sides ?? this.open();
  }

  async close(): Promise<void> {
    this.sides = undefined;
    for (const checkout of this.opened.splice(0)) await checkout.close();
  }

  private async unpatched(): Promise<PreparedCheckout> {
    const checkout = await openUnpatched(this.room.context, this.room.patch.base);
    this.opened.push(checkout);
    return checkout;
  }

  private async patched(): Promise<PreparedCheckout> {
    const checkout = await openPatched(this.room.context, this.room.patch);
    if ('failure' in checkout)
      throw new Refused(`With the patch, a clean checkout cannot be set up. ${checkout.failure}`);
    this.opened.push(checkout);
    return checkout;
  }
}
