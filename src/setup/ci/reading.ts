// What reading a project's CI gives.
import type { Check, Config } from '../../config/config.ts';
import type { SuiteEntry } from '../../config/schema.ts';

export interface LeftOut {
  what: string;
  /** A whole sentence. */
  why: string;
}

export type CheckEntry = Pick<Check, 'name' | 'run' | 'fix'> & { dir?: string };

/** Config keys, as they are written. */
export interface CiSettings {
  checkout: Partial<Config['checkout']>;
  toolchains: Config['toolchains'];
  services: Config['services'];
  'runner-setup': string[];
  env: Record<string, string>;
  setup: string[];
  tests: Pick<SuiteEntry, 'name' | 'runner' | 'dir' | 'command'>[];
  checks?: CheckEntry[];
}

/** The settings that hold values by name. */
export const MAPS = ['checkout', 'toolchains', 'services', 'env'] as const;

export interface CiJob {
  workflow: string;
  id: string;
  /** The cell of its matrix, in words. Empty without one. */
  cell: string;
}

export interface CiReading {
  /** Null if no job could be used, so that detection decides everything. */
  found: { job: CiJob; settings: CiSettings } | null;
  leftOut: LeftOut[];
}
