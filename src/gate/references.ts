// Which file of a commit refers to which: by importing it, by naming it, or by naming its folder. No code is run.

import { posix } from 'node:path';
import { foldersAbove } from '../system/folders.ts';
import { append, indexBy } from '../system/groups.ts';
import { parseJson } from '../system/json.ts';
import type { Trees } from '../system/trees.ts';
import { isCode, matchesIn } from './edits.ts';
import { mentionsIn } from './mentions.ts';
import { tableOf } from './settings.ts';

export interface Links {
  files: Set<string>;
  folders: Set<string>;
  /** The file that each import found, by the path that it asked for. */
  imports: Map<string, string>;
  /** It imports a file of the project that the commit does not hold, such as the output of a build. */
  isIncomplete: boolean;
}

// Larger files are bundles or tables. Past the total, files are known by their names alone.
const MAX_FILE_BYTES = 512 * 1024;
const MAX_TOTAL_BYTES = 48 * 1024 * 1024;
// A name that many files share says little about any of them.
const MAX_NAMESAKES = 8;
const MANIFEST = /(^|\/)(package\.json|go\.mod|pyproject\.toml|setup\.(py|cfg))$/;
const THIRD_PARTY = /(^|\/)(node_modules|site-packages|vendor)\//;
const MODULE_ENDING = /(\/(index|__init__))?\.((d\.)?[cm]?[jt]sx?|json|node|py|vue|svelte)$|\/index$/;
const DOUBLE_ENDING = /(?:^|\*)([._-]\w+\.\w+)$/;

/** The path by which a file can be imported: `a/b` for `a/b.js`, `a/b.json`, `a/b/index.js` and `a/b/index`. */
export function moduleOf(path: string): string {
  return `/${path}`.replace(MODULE_ENDING, '').slice(1) || '.';
}

export class References {
  /** The files that a manifest offers to its users. */
  readonly entries = new Set<string>();
  private readonly links = new Map<string, Links>();
  private readonly users = new Map<string, string[]>();
  private readonly contents = new Map<string, string[]>();
  private readonly byModule: Map<string, string[]>;
  private readonly modulesByName: Map<string, string[]>;
  private readonly pathsByName: Map<string, string[]>;
  /** The folder of each of the project's own packages, by the name under which it is imported. */
  private readonly packages = new Map<string, string>();

  constructor(
    readonly paths: ReadonlySet<string>,
    /** The text of the code and the manifests. */
    readonly texts: ReadonlyMap<string, string>,
  ) {
    for (const path of paths) for (const folder of ['.', ...foldersAbove(path)]) append(this.contents, folder, path);
    this.byModule = indexBy(
      [...paths].filter((path) => MODULE_ENDING.test(path)),
      moduleOf,
    );
    this.modulesByName = indexBy([...this.byModule.keys()], (path) => posix.basename(path));
    this.pathsByName = indexBy([...paths, ...this.contents.keys()], (path) => posix.basename(path));
    for (const [path, text] of texts) if (MANIFEST.test(path)) this.readManifest(path, text);
    for (const [path, text] of texts) {
      if (!isCode(path)) continue;
      const links = this.linksIn(path, text);
      this.links.set(path, links);
      for (const used of [...links.files, ...links.folders]) append(this.users, used, path);
    }
  }

  linksOf(file: string): Links {
    return this.links.get(file) ?? this.linksIn(file, '');
  }

  /** Empty for a file whose text was not read. */
  textOf(path: string): string {
    return this.texts.get(path) ?? '';
  }

  /** The files that refer to this very file or folder. */
  usersOf(path: string): readonly string[] {
    return this.users.get(path) ?? [];
  }

  /** At any depth. */
  filesIn(folder: string): readonly string[] {
    return this.contents.get(folder) ?? [];
  }

  /** What `file` would refer to if it held `text`. */
  linksIn(file: string, text: string): Links {
    const links: Links = { files: new Set(), folders: new Set(), imports: new Map(), isIncomplete: false };
    const { modules, paths } = mentionsIn(file, text);
    for (const name of modules) {
      const found = this.resolveModule(file, name);
      if (found.length === 0 && /^[.~#]|^@\//.test(name) && !file.endsWith('.py')) links.isIncomplete = true;
      for (const path of found) {
        links.files.add(path);
        if (!name.endsWith(posix.basename(path))) links.imports.set(moduleOf(path), path);
      }
    }
    // The files of a Go package see each other without an import.
    if (file.endsWith('.go') && text) for (const path of this.goPackage(posix.dirname(file))) links.files.add(path);
    for (const path of paths.flatMap((name) => this.resolvePath(file, name))) {
      if (this.paths.has(path)) links.files.add(path);
      else if (path !== '.' && !file.startsWith(`${path}/`)) links.folders.add(path);
    }
    links.files.delete(file);
    return links;
  }

  private resolveModule(file: string, name: string): readonly string[] {
    const dir = posix.dirname(file);
    const own = [name, ...foldersAbove(name).reverse()].find((prefix) => this.packages.has(prefix));
    const inPackage = own && posix.join(this.packages.get(own) ?? '', name.slice(own.length));
    if (file.endsWith('.go')) return inPackage ? this.goPackage(inPackage) : [];
    const isPython = file.endsWith('.py');
    const loadable = (paths: readonly string[]): string[] => paths.filter((path) => path.endsWith('.py') === isPython);
    if (name.startsWith('.')) return loadable(this.moduleAt(posix.join(dir, name)));
    if (inPackage && !isPython) return this.moduleAt(inPackage);
    // Anything else is found from some root that a config names, or is no part of the project.
    if (!isPython && !name.includes('/')) return [];
    const ending = moduleOf(name.replace(/^[@~#$]\/?/, ''));
    const modules = nearest(file, endingIn(this.modulesByName, ending));
    return loadable(modules.flatMap((module) => this.byModule.get(module) ?? []));
  }

  private moduleAt(written: string): readonly string[] {
    const path = written.replace(/\/$/, '');
    if (this.paths.has(path)) return [path];
    const found = this.byModule.get(path) ?? this.byModule.get(moduleOf(path));
    return found ?? [...this.entries].filter((entry) => path === '.' || entry.startsWith(`${path}/`));
  }

  private goPackage(dir: string): string[] {
    return this.filesIn(dir).filter((path) => /(?<!_test)\.go$/.test(path) && posix.dirname(path) === dir);
  }

  /** A path with a computed part stands for its folder, or for the files beside `file` that end as it does. */
  private resolvePath(file: string, written: string): readonly string[] {
    const dir = posix.dirname(file);
    const name = written
      .replace(/^(\*?\/)+/, '')
      .replace(/[^/]*\*.*/, '')
      .replace(/\/$/, '');
    const exact = [posix.join(dir, name), posix.join(name)].find((at) => this.paths.has(at) || this.contents.has(at));
    if (name && exact) return [exact];
    const ending = DOUBLE_ENDING.exec(written)?.[1];
    if (ending) return this.filesIn(dir).filter((path) => path.endsWith(ending) && !isCode(path));
    return nearest(file, endingIn(this.pathsByName, name.replace(/^(\.\.?\/)+/, '')));
  }

  private readManifest(path: string, text: string): void {
    const dir = posix.dirname(path);
    if (path.endsWith('go.mod')) {
      for (const name of matchesIn(text, /^module +(\S+)/gm)) this.packages.set(name, dir);
      return;
    }
    if (!path.endsWith('package.json')) {
      const name = /\bname *= *["']?([\w-]+)/.exec(text)?.[1]?.toLowerCase().replaceAll('-', '_');
      const modules = name ? [posix.join(dir, name), posix.join(dir, 'src', name)] : [];
      for (const file of modules.flatMap((module) => this.byModule.get(module) ?? [])) this.entries.add(file);
      return;
    }
    const { name, main = 'index', module, browser, bin, exports, types } = tableOf(parseJson(text));
    if (typeof name === 'string') this.packages.set(name, dir);
    for (const entry of stringsIn([main, module, browser, bin, exports, types])) {
      // An entry in the build's output stands for the source of the same name.
      const names = posix.join(entry).split('/');
      const sources = names.map((_, index) => posix.join('src', ...names.slice(index)));
      const places = [entry, ...sources].map((at) => posix.join(dir, at));
      const found = places.map((at) => (this.paths.has(at) ? [at] : this.byModule.get(moduleOf(at)))).find(Boolean);
      for (const file of found ?? []) this.entries.add(file);
    }
  }
}

const latest = new WeakMap<Trees, { tree: string; references: Promise<References> }>();

/** The hook, the rules and the clean room all ask about the same commit, so the last answer is kept. */
export async function readReferences(trees: Trees, commit: string): Promise<References> {
  const tree = await trees.of(commit);
  const known = latest.get(trees);
  if (known?.tree === tree) return known.references;
  const references = readTree(trees, tree);
  latest.set(trees, { tree, references });
  return references;
}

async function readTree(trees: Trees, tree: string): Promise<References> {
  const listing = await trees.git.text(['ls-tree', '-r', '-z', '--long', '--full-tree', tree]);
  const entries = [...listing.matchAll(/\d+ \w+ (\w+) +(\S+)\t([^\0]+)\0/g)].map(([, id = '', size, path = '']) => ({
    id,
    size: Number(size),
    path,
  }));
  let total = 0;
  const wanted = entries.filter(({ path, size }) => {
    if (!(isCode(path) || MANIFEST.test(path)) || THIRD_PARTY.test(path) || !(size <= MAX_FILE_BYTES)) return false;
    total += size;
    return total <= MAX_TOTAL_BYTES;
  });
  const blobs = await trees.git.bytes(['cat-file', '--batch'], { input: wanted.map(({ id }) => `${id}\n`).join('') });
  const texts = new Map<string, string>();
  let end = -1;
  for (const { path, size } of wanted) {
    // Each blob has a line before it and a newline after it.
    const start = blobs.indexOf('\n', end + 1) + 1;
    end = start + size;
    texts.set(path, blobs.toString('utf8', start, end));
  }
  return new References(new Set(entries.map(({ path }) => path)), texts);
}

/** The values, at any depth, without the keys. */
function stringsIn(value: unknown): string[] {
  return typeof value === 'string' ? [value] : Object.values(tableOf(value)).flatMap(stringsIn);
}

function endingIn(byName: ReadonlyMap<string, string[]>, ending: string): string[] {
  return (byName.get(posix.basename(ending)) ?? []).filter((path) => `/${path}`.endsWith(`/${ending}`));
}

/** The paths that share the most folders with `file`. */
function nearest(file: string, paths: readonly string[]): readonly string[] {
  const inside = (folder: string): string[] => paths.filter((path) => path.startsWith(`${folder}/`));
  const found =
    foldersAbove(file)
      .map(inside)
      .findLast(({ length }) => length > 0) ?? paths;
  return found.length > MAX_NAMESAKES ? [] : found;
}
