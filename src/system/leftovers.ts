// Gets back to a workspace's files as they were before a run. That happens in a copy: the folder may be a person's
// working tree, where nothing may be deleted or reverted.
import { randomUUID } from 'node:crypto';
import { mkdir, mkdtemp } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import type { CopyJob } from './copy-program.ts';
import copyProgram from './copy-program.ts?embed';
import { removeFolders } from './folders.ts';
import type { Workspace } from './workspace.ts';

const LIST_DIRTY = 'git ls-files -z --modified --others --directory > "$1"';

/** The files of a workspace at one moment. Nothing is copied until it is needed, so a run that passes pays little. */
export class FileRecord {
  private constructor(
    private readonly workspace: Workspace,
    private readonly record: string,
  ) {}

  static async of(workspace: Workspace): Promise<FileRecord> {
    const record = join(workspace.scratch, `files-${randomUUID()}`);
    await workspace.run({ argv: ['sh', '-c', LIST_DIRTY, 'sh', record] });
    return new FileRecord(workspace, record);
  }

  /** Whether anything has been left in the folder or its TMPDIR since. False if the folder cannot be copied. */
  hasLeftovers(): Promise<boolean> {
    return this.runProgram();
  }

  /** Calls `use` with a new copy, and then removes it. Null if the copy could not be made. */
  async inCopy<T>(withLeftovers: boolean, use: (copy: Workspace) => Promise<T>): Promise<T | null> {
    const { workspace } = this;
    const parent = await mkdtemp(join(workspace.scratch, 'copy-'));
    // Beside the copy, the path would be too long for a socket.
    const temp = await mkdtemp(join(workspace.temp, 't'));
    try {
      const dir = join(parent, basename(workspace.dir));
      await mkdir(dir);
      if (!(await this.runProgram({ dir, temp, withLeftovers }))) return null;
      const env = withLeftovers ? {} : { TMPDIR: temp, TMP: temp, TEMP: temp };
      return await use({
        ...workspace,
        dir,
        run: (command) =>
          workspace.run({ ...command, cwd: resolve(dir, command.cwd ?? '.'), env: { ...env, ...command.env } }),
      });
    } finally {
      // What cannot be deleted now goes with the workspace, which also reports it.
      await removeFolders([parent, temp]).catch(() => {});
    }
  }

  private async runProgram(to?: CopyJob['to']): Promise<boolean> {
    const job: CopyJob = { record: this.record, to };
    const { code } = await this.workspace.run({
      argv: [process.execPath, '--input-type=module'],
      input: copyProgram,
      env: { LEASH_COPY: JSON.stringify(job), TMPDIR: this.workspace.temp, NODE_OPTIONS: undefined },
    });
    return code === 0;
  }
}
