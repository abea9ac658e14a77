import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { useMachine } from '../support/fixtures.ts';
import { toolchain } from '../support/machine.ts';

test.each([['actionlint'], ['zizmor', '--offline', '.github/workflows']])(
  "this repository's workflows pass %s",
  async (tool, ...args) => {
    const options = { env: useMachine().env, extendEnv: false, all: true, reject: false };
    const { exitCode, all } = await execa(join(toolchain('main'), tool), args, options);
    expect(exitCode, all).toBe(0);
  },
);
