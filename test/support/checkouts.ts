import { join } from 'node:path';
import { type CheckoutSettings, DEFAULT_CHECKOUT } from '../../src/system/checkout-settings.ts';
import { Checkouts } from '../../src/system/checkouts.ts';
import { Repository } from '../../src/system/repository.ts';
import { useSupervisor } from './fixtures.ts';
import type { Machine } from './machine.ts';

/** Clones the repository `from` as a submodule of `dir`, and commits it with `url` as its address. */
export function addSubmodule(machine: Machine, dir: string, path: string, from: string, url = from) {
  const git = (...args: string[]) => machine.git(dir, '-c', 'protocol.file.allow=always', ...args);
  git('submodule', 'add', '--quiet', from, path);
  git('submodule', 'update', '--quiet', '--init', '--recursive', path);
  git('config', '--file', join(dir, '.gitmodules'), `submodule.${path}.url`, url);
  return machine.commit(dir, {}, `Add ${path}`);
}

/** Checkouts from the user's clone `dir`, as on the command line. */
export async function checkoutsOf(machine: Machine, dir: string, settings: Partial<CheckoutSettings> = {}) {
  const repository = await Repository.open(dir, machine.env);
  return Checkouts.open(repository, await useSupervisor(machine), { ...DEFAULT_CHECKOUT, ...settings });
}

/** Checkouts from a clone of Leash's own that has only `commit`, as in the Action. */
export async function fetchedCheckoutsOf(
  machine: Machine,
  url: string,
  commit: string,
  settings: Partial<CheckoutSettings> = {},
) {
  const supervisor = await useSupervisor(machine);
  const repository = await Repository.create(await supervisor.tempDir('clone'), url, machine.env);
  await repository.fetch([commit]);
  return Checkouts.open(repository, supervisor, { ...DEFAULT_CHECKOUT, ...settings }, commit);
}
