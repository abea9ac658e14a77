import { expect, test } from 'vitest';
import { installedPackages } from '../../src/runners/installed.ts';
import { useMachine } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';

test.each([
  ['npm', (version) => ({ 'node_modules/@acme/money/package.json': JSON.stringify({ version }) })],
  ['pip', (version) => ({ [`.venv/lib/python3.12/site-packages/money-${version}.dist-info/METADATA`]: '' })],
  ['cargo', (version) => ({ 'Cargo.lock': `[[package]]\nname = "money"\nversion = "${version}"\n` })],
])('a new release is noticed under %s', async (_, filesOf) => {
  const machine = useMachine();
  const [then, same, later] = await Promise.all(
    ['1.0.0', '1.0.0', '1.1.0'].map((version, index) => {
      const dir = machine.folder(`checkout-${index}`);
      writeFiles(dir, filesOf(version));
      return installedPackages(dir);
    }),
  );
  expect(same).toBe(then);
  expect(later).not.toBe(then);
});
