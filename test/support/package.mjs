// Builds the package afresh for each test run, so that tests never see a stale dist/.
import { cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';

export default async function buildPackage() {
  // vitest calls this once for the root and once for each project.
  if (process.env.LEASH_PACKAGE) return;
  // Under node_modules, where `leash serve` finds Probot as an installed package does.
  mkdirSync('node_modules/.cache', { recursive: true });
  const dir = mkdtempSync(resolve('node_modules/.cache/leash-package-'));
  await execa(process.execPath, ['scripts/bundle.mjs', join(dir, 'dist')]);
  for (const file of ['action.yml', 'package.json']) cpSync(file, join(dir, file));
  process.env.LEASH_PACKAGE = dir;
  return () => rmSync(dir, { recursive: true });
}
