// How each toolchain is reached from a test's temporary HOME.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import type { Rig } from '../../runners/rig.ts';
import { goToolchain, toolchain } from '../../support/machine.ts';

export const python = (): Rig => ({ path: [toolchain('main')] });

export const node24 = (): Rig => ({ path: [toolchain('node24')] });

export const go = (): Rig => goToolchain();

export const rust = (): Rig => ({
  path: execaSync('sh', ['-c', 'command -v cargo'], { reject: false }).failed ? [toolchain('rust')] : [],
  env: { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'), CARGO_NET_OFFLINE: 'true' },
});
