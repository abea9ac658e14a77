// Reading manifests and lockfiles.
import { parse as parseToml } from 'smol-toml';
import { tableOf } from './settings.ts';

const LOCKFILE =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|(yarn|bun|uv|poetry|pdm|Pipfile|Cargo|Gemfile|composer)\.lock)$/;
const NPM_LOCKFILE = /(^|\/)(package-lock|npm-shrinkwrap)\.json$/;
export const REQUIREMENTS = /(^|\/)((requirements|constraints)\/[^/]+|[^/]*(requirements|constraints)[^/]*)\.(txt|in)$/;
export const DEPENDENCY_TABLE = /(dependencies|^overrides|^resolutions|^dependency-groups|^requires)$/i;

export function isLockfile(path: string): boolean {
  return LOCKFILE.test(path);
}

export function isNpmLockfile(path: string): boolean {
  return NPM_LOCKFILE.test(path);
}

/** Each package of an npm lockfile, by the name under which it is installed. */
export function lockedPackages(path: string, text: string): [string, Record<string, unknown>][] {
  const nested = (parent: unknown): [string, unknown][] =>
    Object.entries(tableOf(tableOf(parent).dependencies)).flatMap((entry) => [entry, ...nested(entry[1])]);
  const lock = tableOf(parseManifest(path, text));
  return [...Object.entries(tableOf(lock.packages)), ...nested(lock)].map(([place, entry]) => [
    place.replace(/^.*node_modules\//, ''),
    tableOf(entry),
  ]);
}

/** Parses JSON or TOML. Malformed text is returned as it is, since no package manager will install from it. */
export function parseManifest(path: string, text: string): unknown {
  try {
    return (path.endsWith('.json') ? JSON.parse : parseToml)(text.replace(/^\uFEFF/, ''));
  } catch {
    return text;
  }
}
