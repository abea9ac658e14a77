// What a patch may do to manifests and lockfiles.
import { posix } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { type Edit, linesOf, matchesIn } from './edits.ts';
import { tableOf } from './settings.ts';

const LOCKFILE =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|(yarn|bun|uv|poetry|pdm|Pipfile|Cargo|Gemfile|composer)\.lock)$/;
const NPM_LOCKFILE = /(^|\/)(package-lock|npm-shrinkwrap)\.json$/;
const REQUIREMENTS = /(^|\/)((requirements|constraints)\/[^/]+|[^/]*(requirements|constraints)[^/]*)\.(txt|in)$/;
const DEPENDENCY_TABLE = /(dependencies|^overrides|^resolutions|^dependency-groups|^requires)$/i;
const RANGE = /^(?=.*[\d*])(?!\.|.*\.t(ar|gz))[\w\s.*^~<>=|,+!-]+$|^(latest|next)$/;
const PYTHON_RANGE = /^([\w.-]+(?:\[[^\]]*\])?)\s*(?:[<>=!~]=*\s*[\w.*+!-]+[\s,]*)*/;
const ELSEWHERE = /^(?!workspace:|catalog:).*[:/@]|^\.|\.tgz$/;
const SOURCE =
  /\b(?:[a-z]+\+)?[a-z]{3,5}:\/\/[^/\s"']+|\b(?:file|link|portal|patch|github|gitlab):[^\s"',]+|\b(?:path|directory|editable|git) = "[^"]*"/g;

export function isLockfile(path: string): boolean {
  return LOCKFILE.test(path);
}

/** A source that the file did not use before and that is not a registry's release: a path, a URL, a repository. */
export function newSource({ path, before, after }: Edit): string | null {
  const known = new Set(sourcesIn(path, before));
  // A first lockfile has no registry to be compared with.
  const isFirst = isLockfile(path) && ![...known].some((source) => source.includes('://'));
  const isNew = (source: string): boolean => !known.has(source) && !(isFirst && /^(registry\+)?https?:/.test(source));
  return sourcesIn(path, after).find(isNew) ?? null;
}

/** Why an edit is more than an upgrade, or null. */
export function beyondUpgrade(edit: Edit): string | null {
  if (edit.kind !== 'modified') return 'may not be added or deleted in an upgrade';
  if (!isLockfile(edit.path)) {
    const blanked = withoutVersions(edit.path, edit.after);
    const isSame = blanked !== null && blanked === withoutVersions(edit.path, edit.before);
    return isSame ? null : 'changes more than the versions of dependencies';
  }
  const known = new Set(withInstallScripts(edit.path, edit.before));
  const added = withInstallScripts(edit.path, edit.after).find((name) => !known.has(name));
  return added === undefined ? null : `brings in a new install script, in ${added}`;
}

export function isManifest(path: string): boolean {
  return withoutVersions(path, '') !== null;
}

function withoutVersions(path: string, text: string): string | null {
  const name = posix.basename(path);
  if (/^(package\.json|Cargo\.toml|pyproject\.toml|Pipfile)$/.test(name)) {
    return JSON.stringify(blankVersions(parsed(path, text), false, name === 'package.json'));
  }
  const lines = linesOf(text).map((line) => line.trim());
  if (REQUIREMENTS.test(path)) {
    const kept = lines.filter((line) => !/^(#|--hash=|$)/.test(line));
    return kept.map((line) => line.replace(PYTHON_RANGE, '$1').replace(/\s*\\$/, '')).join('\n');
  }
  if (name === 'go.mod') {
    // Go keeps indirect requirements and its own minimum version here, and rewrites them in an upgrade.
    const kept = lines.filter(
      (line) => !/^(?!.*=>).*\/\/ indirect$|^(go \d[\w.]*|toolchain go[\w.]+|require \(|\)|)$/.test(line),
    );
    return kept.map((line) => line.replace(/^require /, '').replace(/ v\d[\w.+-]*$/, '')).join('\n');
  }
  return name === 'pom.xml' ? text.replace(/<((?:[\w.-]+\.)?version)>[\w.-]+<\/\1>/g, '<$1/>') : null;
}

function blankVersions(value: unknown, inside: boolean, isNpm: boolean, key: string = ''): unknown {
  if (typeof value === 'string') {
    if (key === 'packageManager') return value.replace(/@\d[\w.+-]*$/, '');
    const isOption = !isNpm && /^(path|git|branch|rev|tag|package|registry|source)$/.test(key);
    return inside && !isOption && RANGE.test(value) ? '' : value;
  }
  if (Array.isArray(value)) {
    return value.map((item) =>
      inside && typeof item === 'string' ? item.replace(PYTHON_RANGE, '$1') : blankVersions(item, inside, isNpm),
    );
  }
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).sort(([a], [b]) => a.localeCompare(b));
  const holdsVersions = (name: string): boolean =>
    key !== 'scripts' && (DEPENDENCY_TABLE.test(name) || /^(dev-)?packages$/.test(name));
  return entries.map(([name, item]) => [name, blankVersions(item, inside || holdsVersions(name), isNpm, name)]);
}

function sourcesIn(path: string, text: string): string[] {
  if (NPM_LOCKFILE.test(path)) return lockedPackages(path, text).flatMap(npmSources);
  const lines = linesOf(text).filter((line) => !/^\s*(#|deprecated:)/.test(line));
  if (isLockfile(path)) return matchesIn(lines.join('\n'), SOURCE);
  if (REQUIREMENTS.test(path))
    return lines.filter((line) => /^[^#]*(:\/\/|@)|^\s*(\.|\/|-[eif]|--(?!hash))/.test(line));
  return /(^|\/)(package\.json|Cargo\.toml|pyproject\.toml)$/.test(path)
    ? declaredSources(parsed(path, text), false, path.endsWith('.json'))
    : [];
}

function declaredSources(value: unknown, inside: boolean, isNpm: boolean): string[] {
  return Object.entries(tableOf(value)).flatMap(([key, item]) => {
    const opens = DEPENDENCY_TABLE.test(key) || (!isNpm && /^(sources?|index)$/.test(key));
    if (typeof item !== 'string') return declaredSources(item, inside || opens, isNpm);
    const isOption = !isNpm && /^(path|git|url|registry|package)$/.test(key);
    return inside && (isOption || ELSEWHERE.test(item)) ? [item] : [];
  });
}

/** The host of a package, and its whole address unless that is the usual one for its name. */
function npmSources([place, { name, resolved }]: [string, Record<string, unknown>]): string[] {
  if (typeof resolved !== 'string') return [];
  const origin = /^https?:\/\/[^/]+/.exec(resolved)?.[0];
  // Packages depend on two versions of another through aliases such as wrap-ansi-cjs.
  const expected = place.startsWith(`${name}-`) ? name : place;
  if (origin && resolved.includes(`/${expected}/-/`)) return [origin];
  return [`${place} from ${resolved.replace(/-\d[\w.+-]*\.tgz$/, '')}`];
}

function withInstallScripts(path: string, text: string): string[] {
  const packages = NPM_LOCKFILE.test(path) ? lockedPackages(path, text) : [];
  return packages.filter(([, entry]) => entry.hasInstallScript).map(([name]) => name);
}

function lockedPackages(path: string, text: string): [string, Record<string, unknown>][] {
  const nested = (parent: unknown): [string, unknown][] =>
    Object.entries(tableOf(tableOf(parent).dependencies)).flatMap((entry) => [entry, ...nested(entry[1])]);
  const lock = tableOf(parsed(path, text));
  return [...Object.entries(tableOf(lock.packages)), ...nested(lock)].map(([place, entry]) => [
    place.replace(/^.*node_modules\//, ''),
    tableOf(entry),
  ]);
}

/** The text itself if it is malformed, which no package manager will install from. */
function parsed(path: string, text: string): unknown {
  try {
    return (path.endsWith('.json') ? JSON.parse : parseToml)(text.replace(/^\uFEFF/, ''));
  } catch {
    return text;
  }
}
