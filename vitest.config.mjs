import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { embedForVite } from './scripts/embed.mjs';

const shared = {
  // Most tests start real processes. The limit only ends a hang; it measures nothing.
  testTimeout: 180_000,
  hookTimeout: 180_000,
  // Loading Leash and its libraries again for each file would take longer than most files' tests.
  isolate: false,
  // Retries are made as usual, but no test waits between them.
  alias: { 'p-retry': fileURLToPath(new URL('test/support/retry-at-once.ts', import.meta.url)) },
  setupFiles: ['test/support/wait-at-once.ts'],
  execArgv: [
    `--import=${new URL('test/support/git-launcher.mjs', import.meta.url)}`,
    // test/support/in-process/ loads a project's modules with node:vm.
    '--experimental-vm-modules',
    '--disable-warning=ExperimentalWarning',
  ],
};

// The many cases of whole runs and of the gate. They take most of the time, so `npm test` leaves them out.
const SCENARIOS = ['test/{run,gate}/**/*.test.ts'];

// With these, CI would come too near its 20 minutes.
const WEEKLY = [
  'test/toolchains/action/{many-runs,single-step}.test.ts',
  'test/toolchains/runners/{browser,playwright,traps,varying-names,versions}.test.ts',
  'test/toolchains/gate/*.test.ts',
  'test/toolchains/run/{mend-updates,reruns}.test.ts',
  'test/toolchains/{oldest-node,upgrade}.test.ts',
];

const project = (name, include, exclude = []) => ({
  plugins: [embedForVite],
  test: { ...shared, name, include, exclude },
});

export default defineConfig({
  test: {
    globalSetup: 'test/support/package.mjs',
    // One more than there are cores, because some tests wait for Leash to poll or for a process to end.
    maxWorkers: availableParallelism() + 1,
    projects: [
      project('core', ['test/**/*.test.ts'], ['test/toolchains/**', ...SCENARIOS]),
      project('scenarios', SCENARIOS),
      project('toolchains', ['test/toolchains/**/*.test.ts'], WEEKLY),
      project('weekly', WEEKLY),
    ],
  },
});
