import { defineConfig } from 'vitest/config';
import { embedForVite } from './scripts/embed.mjs';

const project = (name, include, exclude = []) => ({ extends: true, test: { name, include, exclude } });

export default defineConfig({
  plugins: [embedForVite],
  test: {
    // Most tests start real processes. The limit only ends a hang; it measures nothing.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    globalSetup: 'test/support/package.mjs',
    // test/support/in-process/ loads a project's modules with node:vm.
    execArgv: ['--experimental-vm-modules', '--disable-warning=ExperimentalWarning'],
    maxWorkers: '100%',
    projects: [
      project('core', ['test/**/*.test.ts'], ['test/toolchains/**']),
      project('toolchains', ['test/toolchains/**/*.test.ts']),
    ],
  },
});
