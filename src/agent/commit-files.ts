import { LeashError } from '../system/errors.ts';
import { type Git, nulSeparated } from '../system/git.ts';

export interface StoredFile {
  path: string;
  content: Buffer;
  mode: number;
}

const MAX_ENTRIES = 2000;
const MAX_MEGABYTES = 20;
const LINK_MODE = '120000';
const EXECUTABLE_MODE = '100755';

/** Reads guidance from a commit, up to a limit in all. Links are followed while they stay inside the commit. */
export class CommitFiles {
  private entries = 0;
  private bytes = 0;

  constructor(
    private readonly git: Git,
    private readonly commit: string,
  ) {}

  async file(path: string): Promise<StoredFile | null> {
    const object = await this.resolve(path);
    return object?.type === 'blob' ? this.load(path, object.id, object.size, 0o644) : null;
  }

  /** The file at `path`, or every file below it. `ancestors` holds the folders on the way here, to end a loop of links. */
  async under(path: string, ancestors: readonly string[] = []): Promise<StoredFile[]> {
    const object = await this.resolve(path);
    if (object?.type === 'blob') return [await this.load(path, object.id, object.size, 0o644)];
    if (object?.type !== 'tree' || ancestors.includes(object.id)) return [];

    const listing = nulSeparated(await this.git.text(['ls-tree', '-r', '-l', '-z', '--full-tree', object.id]));
    this.count(path, listing.length, 0);
    const files: StoredFile[] = [];
    for (const line of listing) {
      const [, mode, id = '', size, name = ''] = /^(\d+) blob (\w+) +(\d+)\t(.+)$/.exec(line) ?? [];
      if (!mode || name.split('/').includes('..')) continue;
      const inner = `${path}/${name}`;
      if (mode === LINK_MODE) files.push(...(await this.under(inner, [...ancestors, object.id])));
      else files.push(await this.load(inner, id, Number(size), mode === EXECUTABLE_MODE ? 0o755 : 0o644));
    }
    return files;
  }

  private async resolve(path: string): Promise<{ id: string; type: string; size: number } | null> {
    this.count(path, 1, 0);
    const input = `${this.commit}:${path}\n`;
    const output = await this.git.text(['cat-file', '--batch-check', '--follow-symlinks'], { input });
    const [, id, type = '', size] = /^(\w+) (blob|tree) (\d+)$/.exec(output) ?? [];
    return id ? { id, type, size: Number(size) } : null;
  }

  private async load(path: string, id: string, size: number, mode: number): Promise<StoredFile> {
    this.count(path, 0, size);
    return { path, content: await this.git.bytes(['cat-file', 'blob', id]), mode };
  }

  private count(path: string, entries: number, bytes: number): void {
    this.entries += entries;
    this.bytes += bytes;
    if (this.entries <= MAX_ENTRIES && this.bytes <= MAX_MEGABYTES * 2 ** 20) return;
    throw new LeashError(
      `With ${path}, CLAUDE.md and .claude/ pass the limit of ${MAX_ENTRIES} files or ${MAX_MEGABYTES} MB. Move what the agent does not need out of them.`,
    );
  }
}
