// What the well-known actions of a job say about its checkout and its toolchains.
import { toolchainVersion } from '../../config/values.ts';
import { isSupportedGo } from '../../runners/kinds/go-version.ts';
import type { Documents } from './documents.ts';
import type { CiSettings } from './reading.ts';
import type { Step } from './steps.ts';

type Tool = keyof CiSettings['toolchains'];

/** The tool that an action installs, and the input that names its version. */
const INSTALLERS: Record<string, [Tool, string]> = {
  'actions/setup-node': ['node', 'node-version'],
  'actions/setup-python': ['python', 'python-version'],
  'astral-sh/setup-uv': ['python', 'python-version'],
  'actions/setup-go': ['go', 'go-version'],
  'actions/setup-java': ['java', 'java-version'],
  'pnpm/action-setup': ['pnpm', 'version'],
  'oven-sh/setup-bun': ['bun', 'bun-version'],
  'dtolnay/rust-toolchain': ['rust', 'toolchain'],
  'actions-rs/toolchain': ['rust', 'toolchain'],
  'actions-rust-lang/setup-rust-toolchain': ['rust', 'toolchain'],
};

/** Leash's reporters run on the project's Node. */
const OLDEST_NODE = 18;

/** Actions that give the tests nothing, or nothing that Leash's workflow lacks. */
export const NOT_NEEDED = /cache|upload-artifact|codecov|coveralls|harden-runner|lint|poetry|paths-filter/;

/** Null if the step installs no toolchain. Empty if it names no version that can be copied. */
export function toolchainOf(documents: Documents, { action, version, inputs }: Step): CiSettings['toolchains'] | null {
  if (!Object.hasOwn(INSTALLERS, action)) return null;
  const [tool, input] = INSTALLERS[action] as [Tool, string];
  const file = inputs[`${input}-file`];
  // The workflow reads the usual files by itself, and so keeps up with them.
  const isUsual = typeof file !== 'string' || /(^|\/)(\.nvmrc|\.\w+-version|go\.mod)$/.test(file);
  const listed = isUsual
    ? undefined
    : new RegExp(`^${tool}(?:js|lang)? (\\S+)`, 'm').exec(documents.text(file) ?? '')?.[1];
  // This action has a branch for each version of Rust.
  const branch =
    action.startsWith('dtolnay/') && /^(stable|beta|nightly|1\.[\d.]+)$/.test(version) ? version : undefined;
  const written = inputs[input] || listed || branch;
  // Of several versions, the last is the one on the PATH.
  const { data } = toolchainVersion.safeParse(typeof written === 'string' && written.trim().split('\n').at(-1));
  if (data === undefined) return {};
  const number = data.replace(/^\W+|^v/, '');
  if (tool === 'go' && !isSupportedGo(number)) return { go: 'stable' };
  return { [tool]: tool === 'node' && Number.parseInt(number, 10) < OLDEST_NODE ? `${OLDEST_NODE}` : data };
}

/** Null if the step is not the checkout of this repository. */
export function checkoutOf({ action, inputs }: Step): CiSettings['checkout'] | null {
  if (action !== 'actions/checkout' || typeof inputs.repository === 'string') return null;
  const given = (name: string): string => String(inputs[name]).toLowerCase();
  return {
    ...(given('submodules') === 'true' && { submodules: true }),
    ...(given('submodules') === 'recursive' && { submodules: 'recursive' }),
    ...(given('lfs') === 'true' && { lfs: true }),
    ...(given('fetch-depth') === '0' && { history: 'full' }),
  };
}

/** The same, for a job that calls git itself. */
export function checkoutOfGit(line: string): CiSettings['checkout'] {
  if (line.includes('git submodule')) return { submodules: line.includes('--recursive') ? 'recursive' : true };
  if (line.includes('git lfs')) return { lfs: true };
  return line.includes('--unshallow') ? { history: 'full' } : {};
}
