// Where a manifest or lockfile takes its dependencies from.
import {
  DEPENDENCY_TABLE,
  isLockfile,
  isNpmLockfile,
  lockedPackages,
  parseManifest,
  REQUIREMENTS,
} from './dependencies.ts';
import { type Edit, linesOf, matchesIn } from './edits.ts';
import { tableOf } from './settings.ts';

// A version that is really a URL, a repository, an alias, a path or an archive.
const OUTSIDE_REGISTRY = /^(?!workspace:|catalog:).*[:/@]|^\.|\.tgz$/;
// In a lockfile: the origin of a URL, a protocol such as `file:`, or a TOML key such as `path`.
const SOURCE =
  /\b(?:[a-z]+\+)?[a-z]{3,5}:\/\/[^/\s"']+|\b(?:file|link|portal|patch|github|gitlab):[^\s"',]+|\b(?:path|directory|editable|git) = "[^"]*"/g;
// A line of a requirements file with a URL, a path, or an option other than a hash.
const REQUIREMENT_OUTSIDE_REGISTRY = /^[^#]*(:\/\/|@)|^\s*(\.|\/|-[eif]|--(?!hash))/;
const DECLARES_SOURCES = /(^|\/)(package\.json|Cargo\.toml|pyproject\.toml)$/;

/** Finds a path, URL or repository that the edit newly takes a dependency from, instead of the registry. */
export function findNewSource({ path, before, after }: Edit): string | null {
  const known = new Set(sourcesIn(path, before));
  // A new lockfile names no earlier registry to compare with, so any registry is accepted.
  const isFirst = isLockfile(path) && ![...known].some((source) => source.includes('://'));
  const isNew = (source: string): boolean => !known.has(source) && !(isFirst && /^(registry\+)?https?:/.test(source));
  return sourcesIn(path, after).find(isNew) ?? null;
}

function sourcesIn(path: string, text: string): string[] {
  if (isNpmLockfile(path)) return lockedPackages(path, text).flatMap(npmSources);
  const lines = linesOf(text).filter((line) => !/^\s*(#|deprecated:)/.test(line));
  if (isLockfile(path)) return matchesIn(lines.join('\n'), SOURCE);
  if (REQUIREMENTS.test(path)) return lines.filter((line) => REQUIREMENT_OUTSIDE_REGISTRY.test(line));
  return DECLARES_SOURCES.test(path) ? declaredSources(parseManifest(path, text), false, path.endsWith('.json')) : [];
}

/** `inside` says whether `value` is within a table of dependencies or of sources. */
function declaredSources(value: unknown, inside: boolean, isNpm: boolean): string[] {
  return Object.entries(tableOf(value)).flatMap(([key, item]) => {
    const opens = DEPENDENCY_TABLE.test(key) || (!isNpm && /^(sources?|index)$/.test(key));
    if (typeof item !== 'string') return declaredSources(item, inside || opens, isNpm);
    const isOption = !isNpm && /^(path|git|url|registry|package)$/.test(key);
    return inside && (isOption || OUTSIDE_REGISTRY.test(item)) ? [item] : [];
  });
}

/** A package's host or, if its URL is not the usual one for its name, the whole URL. */
function npmSources([place, { name, resolved }]: [string, Record<string, unknown>]): string[] {
  if (typeof resolved !== 'string') return [];
  const origin = /^https?:\/\/[^/]+/.exec(resolved)?.[0];
  // Packages depend on two versions of another through aliases such as wrap-ansi-cjs.
  const expected = place.startsWith(`${name}-`) ? name : place;
  if (origin && packageAt(resolved) === expected) return [origin];
  return [`${place} from ${resolved.replace(/-\d[\w.+-]*\.tgz$/, '')}`];
}

/** The name, with its scope, of the package that a registry serves at this address. */
function packageAt(address: string): string | undefined {
  const path = URL.parse(address)?.pathname.replace(/%40/g, '@').replace(/%2f/gi, '/') ?? '';
  return /\/((?:@[^/]+\/)?[^/]+)\/-\//.exec(path)?.[1];
}
