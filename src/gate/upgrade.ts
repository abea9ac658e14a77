// What an upgrade may change: lockfiles, and the versions in manifests.
import { posix } from 'node:path';
import {
  DEPENDENCY_TABLE,
  isLockfile,
  isNpmLockfile,
  lockedPackages,
  parseManifest,
  REQUIREMENTS,
} from './dependencies.ts';
import { type Edit, linesOf } from './edits.ts';

// A range of versions or a tag, and not a path or an archive.
const RANGE = /^(?=.*[\d*])(?!\.|.*\.t(ar|gz))[\w\s.*^~<>=|,+!-]+$|^(latest|next)$/;
// A requirement's name and extras, which are captured, and then its versions.
const PYTHON_RANGE = /^([\w.-]+(?:\[[^\]]*\])?)\s*(?:[<>=!~]=*\s*[\w.*+!-]+[\s,]*)*/;
// Go keeps indirect requirements and its own minimum version in go.mod, and rewrites them in an upgrade.
const REWRITTEN_BY_GO = /^(?!.*=>).*\/\/ indirect$|^(go \d[\w.]*|toolchain go[\w.]+|require \(|\)|)$/;
const MAVEN_VERSION = /<((?:[\w.-]+\.)?version)>[\w.-]+<\/\1>/g;

/** Says how the edit goes beyond changing versions, if it does. */
export function findUpgradeViolation(edit: Edit): string | null {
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

/**
 * The manifest with its version numbers removed, for comparing two copies of it. Null if the file is not a manifest.
 */
function withoutVersions(path: string, text: string): string | null {
  const name = posix.basename(path);
  if (/^(package\.json|Cargo\.toml|pyproject\.toml|Pipfile)$/.test(name)) {
    return JSON.stringify(blankVersions(parseManifest(path, text), false, name === 'package.json'));
  }
  const lines = linesOf(text).map((line) => line.trim());
  if (REQUIREMENTS.test(path)) {
    const kept = lines.filter((line) => !/^(#|--hash=|$)/.test(line));
    return kept.map((line) => line.replace(PYTHON_RANGE, '$1').replace(/\s*\\$/, '')).join('\n');
  }
  if (name === 'go.mod') {
    const kept = lines.filter((line) => !REWRITTEN_BY_GO.test(line));
    return kept.map((line) => line.replace(/^require /, '').replace(/ v\d[\w.+-]*$/, '')).join('\n');
  }
  return name === 'pom.xml' ? text.replace(MAVEN_VERSION, '<$1/>') : null;
}

/** `inside` says whether `value` is within a table of dependencies, and `key` is its name in its parent. */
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

function withInstallScripts(path: string, text: string): string[] {
  const packages = isNpmLockfile(path) ? lockedPackages(path, text) : [];
  return packages.filter(([, entry]) => entry.hasInstallScript).map(([name]) => name);
}
