import type { RunnerName } from '../../config/schema.ts';
import type { RunnerAdapter } from '../runner.ts';
import { ava } from './ava.ts';
import { cargo } from './cargo.ts';
import { go } from './go.ts';
import { jest } from './jest.ts';
import { junit } from './junit.ts';
import { mocha } from './mocha.ts';
import { node } from './node.ts';
import { playwright } from './playwright.ts';
import { pytest } from './pytest.ts';
import { vitest } from './vitest.ts';

export const RUNNER_BY_NAME: Record<RunnerName, RunnerAdapter> = {
  vitest,
  jest,
  mocha,
  ava,
  playwright,
  node,
  pytest,
  go,
  cargo,
  junit,
};
