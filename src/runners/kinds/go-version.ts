/** Before this, `-run` cannot name several tests with their subtests: it runs the first and says nothing. */
export const OLDEST_GO = '1.18';

export function isSupportedGo(version: string): boolean {
  return version.localeCompare(OLDEST_GO, 'en', { numeric: true }) >= 0;
}
