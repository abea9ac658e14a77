// What a dependency update is, apart from the commits that carry it, and which files could take it back.

import { hashOf } from '../system/hash.ts';
import type { Trees } from '../system/trees.ts';
import { isLockfile, isNpmLockfile, lockedPackages, parseManifest } from './dependencies.ts';
import { linesOf } from './edits.ts';
import { isManifest } from './upgrade.ts';

const OTHER_MANIFESTS =
  /(^|\/)(pnpm-workspace\.yaml|setup\.(py|cfg)|go\.work|Gemfile|composer\.json|build\.gradle(\.kts)?|libs\.versions\.toml)$/;
/** Settings of package managers, and the places from which they take a changed copy of a package. */
const REDIRECTS =
  /(^|\/)(\.(npmrc|yarnrc(\.yml)?|pnpmfile\.[cm]?js|gitmodules)|(bunfig|uv|poetry)\.toml|bun\.lockb|patches\/.*\.(patch|diff)|(\.yarn|\.cargo|vendor)\/.*)$/;

/** A package's name and version in the lockfiles of Cargo and Python, Yarn, pnpm and Bun, Go, and Bundler. */
const LOCKED = [
  /^name = "(.+)"\r?\nversion = "(.+)"/gm,
  /^"?(@?[^@\s"]+)@.*:\r?\n +version:? "?([^"\s]+)/gm,
  /(?:^ {2}['/]?|\[")(@?[\w./-]+)@(\d[\w.+-]*)/gm,
  /^(\S+) (v[^\s/]+) h1:/gm,
  /^ {4}(\S+) \((\d.*)\)/gm,
];

function declaresDependencies(path: string): boolean {
  return isManifest(path) || OTHER_MANIFESTS.test(path);
}

/** Whether the file has a say in which code of a dependency gets installed. */
export function decidesDependencies(path: string): boolean {
  return isLockfile(path) || declaresDependencies(path) || REDIRECTS.test(path);
}

/**
 * Names the versions that `head` moves to, so that a rebase keeps the name and a newer version does not. Null if it
 * changes no dependency. `title` tells which packages an update of only the lockfile is about.
 */
export async function identifyUpdate(trees: Trees, base: string, head: string, title: string): Promise<string | null> {
  const paths = await trees.changedPaths(base, head);
  const added = async (files: string[], read: (path: string, text: string) => string[]): Promise<string[]> => {
    const entries: string[] = [];
    for (const path of files) {
      const before = new Set(read(path, (await trees.read(base, path)) ?? ''));
      const after = read(path, (await trees.read(head, path)) ?? '');
      entries.push(...after.filter((entry) => !before.has(entry)).map((entry) => `${entry} in ${path}`));
    }
    return entries;
  };
  const declared = await added(paths.filter(declaresDependencies), entriesOfManifest);
  const locked = await added(paths.filter(isLockfile), entriesOfLockfile);
  // A bot resolves indirect dependencies anew at each rebase, so only the packages that the update names count.
  const named = new Set((declared.join(' ') || title).toLowerCase().match(/[\w@][\w@./-]*/g));
  const direct = locked.filter((entry) => named.has(entry.slice(0, entry.indexOf(' ')).toLowerCase()));
  const entries = declared.length + direct.length > 0 ? [...declared, ...direct] : locked;
  if (entries.length === 0) return null;
  return hashOf([...new Set(entries)].sort().join('\n'), 16);
}

/** Each value with the keys that lead to it, or else each line. */
function entriesOfManifest(path: string, text: string): string[] {
  const flatten = (value: unknown): string[] => {
    if (typeof value !== 'object' || value === null) return linesOf(String(value)).map((line) => line.trim());
    if (Array.isArray(value)) return value.flatMap(flatten);
    return Object.entries(value).flatMap(([key, item]) => flatten(item).map((rest) => `${key} ${rest}`));
  };
  return flatten(/\.(json|toml)$/.test(path) ? parseManifest(path, text) : text);
}

/** Each as `name version`. A format that is not known gives its lines. */
function entriesOfLockfile(path: string, text: string): string[] {
  const entries = isNpmLockfile(path)
    ? lockedPackages(path, text).map(([name, { version }]) => `${name} ${version}`)
    : LOCKED.flatMap((pattern) => [...text.matchAll(pattern)].map(([, name, version]) => `${name} ${version}`));
  return entries.length > 0 ? entries : linesOf(text);
}
