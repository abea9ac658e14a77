// Copies the current folder, with or without what was written there after a moment. It writes nothing in that folder.
// It runs as a command of the workspace, so a link planted by sandboxed code leads nowhere that such code cannot reach.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';

export interface CopyJob {
  /** Lists the paths that differed from git's index at that moment. Its own time is the moment. */
  record: string;
  /** Without this, the program only looks, and exits with 0 if something was left behind. */
  to?: { dir: string; temp: string; withLeftovers: boolean };
}

interface Entry {
  path: string;
  stats: fs.Stats;
  /** It did not exist at the moment. */
  isNew: boolean;
  isChanged: boolean;
}

const MAX_ENTRIES = 50_000;
const MAX_BYTES = 1e9;

const { record, to }: CopyJob = JSON.parse(process.env.LEASH_COPY ?? '');
const temp = process.env.TMPDIR ?? '';
const moment = fs.statSync(record).ctimeMs;
const dirty = new Set(fs.readFileSync(record, 'utf8').split('\0'));
const git = (args: string[], input = ''): string =>
  execFileSync('git', args, { input, encoding: 'utf8', maxBuffer: Number.POSITIVE_INFINITY });

/** Installed packages are too many to copy, so the copy links to them. */
const holdsPackages = (path: string): boolean =>
  /(^|\/)node_modules$/.test(path) || fs.existsSync(join(path, 'pyvenv.cfg'));

const isCache = (path: string): boolean => path.endsWith('__pycache__') || fs.existsSync(join(path, 'CACHEDIR.TAG'));

const entries: Entry[] = [];
let bytes = 0;

/** What is in a folder that calls itself a cache, as cargo's `target` does, is kept, so that nothing is built twice. */
function survey(folder: string, inCache: boolean): void {
  for (const name of fs.readdirSync(folder).filter((name) => name !== '.git')) {
    const path = join(folder, name);
    const stats = fs.lstatSync(path, { throwIfNoEntry: false });
    if (!stats) continue;
    const isShared = stats.isDirectory() && holdsPackages(path);
    const isKept = inCache || isShared || (stats.isDirectory() && isCache(path));
    // An editor saves by replacing the file, which then looks new.
    const isNew = !isKept && stats.birthtimeMs > moment && !dirty.has(path);
    entries.push({ path, stats, isNew, isChanged: !isKept && !stats.isDirectory() && stats.ctimeMs > moment });
    bytes += stats.size;
    if (entries.length > MAX_ENTRIES || bytes > MAX_BYTES) throw new Error('The folder is too large to copy.');
    if (stats.isDirectory() && !isShared) survey(path, isKept);
  }
}

function copy({ path, stats }: Entry, dir: string): void {
  const target = join(dir, path);
  if (stats.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(path), target);
  else if (stats.isFile()) fs.cpSync(path, target, { preserveTimestamps: true });
  else if (stats.isDirectory() && holdsPackages(path)) fs.symlinkSync(join(process.cwd(), path), target);
  else if (stats.isDirectory()) fs.mkdirSync(target, { recursive: true });
}

survey('.', false);
const intact = new Set(entries.filter(({ isNew, isChanged }) => !isNew && !isChanged).map(({ path }) => path));
const isInPackages = (path: string): boolean => /(^|\/)node_modules\//.test(path);
// Git has the earlier content only of files that matched its index. Any other changed file is copied as it is now.
const restorable = new Set(
  git(['ls-files', '-z'])
    .split('\0')
    .filter((path) => path && !intact.has(path) && !dirty.has(path) && !isInPackages(path)),
);
const isOldTemp = (name: string): boolean => fs.lstatSync(join(temp, name)).birthtimeMs <= moment;

if (!to) {
  const isLeft = restorable.size > 0 || entries.some(({ isNew }) => isNew) || !fs.readdirSync(temp).every(isOldTemp);
  process.exitCode = isLeft ? 0 : 1;
} else if (to.withLeftovers) {
  for (const entry of entries) copy(entry, to.dir);
} else {
  for (const entry of entries) if (!entry.isNew && !restorable.has(entry.path)) copy(entry, to.dir);
  const paths = [...restorable].map((path) => `${path}\0`).join('');
  git(['checkout-index', '-z', '--stdin', `--prefix=${to.dir}/`], paths);
  for (const name of fs.readdirSync(temp).filter(isOldTemp)) fs.symlinkSync(join(temp, name), join(to.temp, name));
}
