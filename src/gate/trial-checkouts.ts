// The checkouts in which the verifier's commands run. They are prepared for its first command, so that a verifier that
// only reads costs none, and are given back to be wiped after its verdict.
import { LeashError } from '../system/errors.ts';
import type { Workspace } from '../system/workspace.ts';
import { type CleanCheckout, type GateContext, withCleanCheckout, withUnpatchedCheckout } from './clean-checkout.ts';
import type { PatchUnderTest } from './patch-result.ts';

export type Side = 'base' | 'patch';

export class TrialCheckouts {
  private readonly workspaces: Partial<Record<Side, Promise<Workspace>>> = {};
  private readonly giveBack: (() => Promise<void>)[] = [];

  constructor(
    private readonly context: GateContext,
    private readonly patch: PatchUnderTest,
  ) {}

  /** Rejects with `LeashError` if that side cannot be set up, as when a broken build is what the patch fixes. */
  workspace(side: Side): Promise<Workspace> {
    this.workspaces[side] ??= new Promise((resolve, reject) => {
      const loan = this.withSide(side, ({ checkout }) => {
        return new Promise((end) => {
          this.giveBack.unshift(() => {
            end();
            return loan;
          });
          resolve(checkout.workspace);
        });
      });
      loan.catch(reject);
    });
    return this.workspaces[side];
  }

  async close(): Promise<void> {
    await Promise.allSettled(Object.values(this.workspaces));
    for (const giveBack of this.giveBack) await giveBack();
  }

  private withSide(side: Side, use: (clean: CleanCheckout) => Promise<void>): Promise<void> {
    if (side === 'base') return withUnpatchedCheckout(this.context, this.patch.base, use);
    return withCleanCheckout(this.context, this.patch, use, (message) => {
      throw new LeashError(message);
    });
  }
}
