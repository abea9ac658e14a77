// How each toolchain is reached from a test's temporary HOME.
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { execaSync } from 'execa';
import type { Rig } from '../../runners/rig.ts';
import { toolchain } from '../../support/machine.ts';

export const python = (): Rig => ({ path: [toolchain('main')] });

export const node24 = (): Rig => ({ path: [toolchain('node24')] });

/** One build cache for all tests: compiling the standard library takes longer than all of them together. */
export const go = (): Rig => ({
  path: [toolchain('main')],
  env: {
    GOCACHE: join(dirname(toolchain('main')), 'go-cache'),
    CGO_ENABLED: '0',
    GOPROXY: 'off',
    GOTOOLCHAIN: 'local',
  },
});

export const rust = (): Rig => ({
  path: execaSync('sh', ['-c', 'command -v cargo'], { reject: false }).failed ? [toolchain('rust')] : [],
  env: { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'), CARGO_NET_OFFLINE: 'true' },
});
