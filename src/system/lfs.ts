// Git LFS content. Leash swaps pointers and content itself, so no checkout needs a filter, a server or a credential.
import { createHash } from 'node:crypto';
import { constants, createReadStream, existsSync } from 'node:fs';
import { chmod, copyFile, readFile, rm } from 'node:fs/promises';
import { isAbsolute, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { pathToFileURL } from 'node:url';
import pMap from 'p-map';
import { gitIn, nulSeparated } from './git.ts';
import { anonymousEnvironment } from './git-address.ts';
import { once } from './once.ts';
import { statWithoutLinks } from './real-path.ts';
import type { Repository } from './repository.ts';
import type { Trees } from './trees.ts';

const POINTER = /^version https:\/\/\S+\/spec\/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\r?\n$/;
const LARGEST_POINTER = 1024;
const FEW_AT_ONCE = { concurrency: 8 };

/** A file of a checkout that the commit has as a pointer. */
export class LfsFile {
  /** When Leash last wrote the content, which spares reading it again. */
  private writtenAt?: number;

  constructor(
    readonly path: string,
    private readonly file: string,
    private readonly oid: string,
    private readonly object: string,
  ) {}

  /** Replaces the pointer with the content. Anything else at that path stays. */
  async fill(): Promise<void> {
    const stats = await statWithoutLinks(this.file);
    if (!stats || (await pointerIn(this.file)) !== this.oid) return;
    await rm(this.file);
    await copyFile(this.object, this.file, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    await chmod(this.file, stats.mode);
    this.writtenAt = (await statWithoutLinks(this.file))?.ctimeMs;
  }

  async isUntouched(): Promise<boolean> {
    const stats = await statWithoutLinks(this.file);
    if (!stats?.isFile()) return false;
    if (stats.ctimeMs === this.writtenAt) return true;
    const hash = createHash('sha256');
    await pipeline(createReadStream(this.file), hash);
    return hash.digest('hex') === this.oid;
  }
}

/** One repository's content: from the user's clone if it has it, and else from its server. */
export class LfsContent {
  constructor(
    private readonly repository: Repository,
    private readonly store: Trees,
    /** The commit whose `.lfsconfig` may name a server. */
    private readonly trusted: () => Promise<string | null>,
    private readonly notes: Set<string>,
  ) {}

  /** Fills in the files of a new checkout, in which no code has run, and returns them. */
  async fill(commit: string, dir: string): Promise<LfsFile[]> {
    const paths = await this.store.inLfs(commit, await this.store.paths(commit));
    const oids = await pMap(paths, (path) => pointerIn(join(dir, path)), FEW_AT_ONCE);
    const pointers = paths.flatMap((path, index) => (oids[index] ? { path, oid: oids[index] } : []));
    if (pointers.length === 0) return [];

    const folders = [await this.usersFolder(), join(this.store.gitDir, 'lfs')];
    const objectOf = (oid: string): string | undefined =>
      folders.map((folder) => join(folder, 'objects', oid.slice(0, 2), oid.slice(2, 4), oid)).find(existsSync);
    const problem = pointers.every(({ oid }) => objectOf(oid)) ? '' : await this.fetch(commit);
    const files: LfsFile[] = [];
    const missing: string[] = [];
    for (const { path, oid } of pointers) {
      const object = objectOf(oid);
      if (object) files.push(new LfsFile(path, join(dir, path), oid, object));
      else missing.push(path);
    }
    if (missing.length > 0) {
      const which = missing.length > 1 ? `${missing[0]} and ${missing.length - 1} more` : missing[0];
      this.notes.add(
        `The Git LFS content of ${which} could not be had, so the tests see only a pointer. Install git-lfs and check that \`git lfs pull\` works, or set \`checkout.lfs: false\` if the tests go without. ${problem}`.trim(),
      );
    }
    await pMap(files, (file) => file.fill(), FEW_AT_ONCE);
    return files;
  }

  private readonly usersFolder = once(async (): Promise<string> => {
    const { stdout } = await this.repository.git.attempt(['config', '--get', 'lfs.storage']);
    return resolve(this.repository.gitDir, stdout || 'lfs');
  });

  /** Fetches into the store, where git-lfs finds no `.lfsconfig` of the code under test. Returns git's complaint. */
  private async fetch(commit: string): Promise<string> {
    const { gitDir } = this.store;
    const { originUrl, env } = this.repository;
    const server = await this.ownServer();
    if (!server && originUrl === null) return '';
    const origin = originUrl && isAbsolute(originUrl) ? pathToFileURL(originUrl).href : originUrl;
    const settings = [`remote.origin.url=${server ?? origin}`];
    if (server) settings.push(`lfs.url=${server}`);
    const flags = settings.flatMap((setting) => ['-c', setting]);
    const git = gitIn(gitDir, server ? anonymousEnvironment(env, gitDir) : env, flags);
    const { ok, stderr } = await git.attempt(['lfs', 'fetch', 'origin', commit]);
    return ok ? '' : (stderr.split('\n').find((line) => !/^fetch(ing)?\b/i.test(line)) ?? '');
  }

  /** The server that the project has instead of its remote's. */
  private async ownServer(): Promise<string | null> {
    const trusted = await this.trusted();
    if (!trusted) return null;
    const args = ['config', '--no-includes', '--blob', `${trusted}:.lfsconfig`, '-z', '--get', 'lfs.url'];
    const [url = ''] = nulSeparated((await this.store.git.attempt(args)).stdout);
    const isRemotes = url.startsWith(`${this.repository.originUrl?.replace(/\.git$/, '')}.git/`);
    return /^https?:\/\//.test(url) && !isRemotes ? url : null;
  }
}

/** The hash of the content that a file points to, or null if it is no pointer. */
async function pointerIn(file: string): Promise<string | null> {
  const stats = await statWithoutLinks(file);
  if (!stats?.isFile() || stats.size > LARGEST_POINTER) return null;
  return POINTER.exec(await readFile(file, 'utf8'))?.[1] ?? null;
}
