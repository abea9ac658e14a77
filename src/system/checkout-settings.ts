/** What a checkout holds beside the commit's own files. */
export interface CheckoutSettings {
  /** `true` leaves out the submodules of submodules. */
  submodules: boolean | 'recursive';
  lfs: boolean;
  /** `described`: the latest commits, and as many more as `git describe --tags` needs. */
  history: 'described' | 'full';
}

export const DEFAULT_CHECKOUT: CheckoutSettings = { submodules: 'recursive', lfs: true, history: 'described' };
