import type { Git } from '../system/git.ts';

const MAX_COMMITS = 1024;
const MIN_COMMITS_FETCHED = 32;

/** First-parent history, newest first, fetched as it is needed. */
export class CommitHistory {
  private constructor(
    public commits: string[],
    private readonly list: () => Promise<string[]>,
    private readonly git: Git,
    private readonly deepen: (commits: number) => Promise<void>,
  ) {}

  static async of(head: string, git: Git, deepen: (commits: number) => Promise<void>): Promise<CommitHistory> {
    const list = async (): Promise<string[]> =>
      (await git.text(['rev-list', '--first-parent', `--max-count=${MAX_COMMITS}`, head])).split('\n');
    return new CommitHistory(await list(), list, git, deepen);
  }

  /**
   * Deepens a shallow clone to reach `index`. Returns `index`, or the oldest commit's index if the history is shorter.
   */
  async fetchUpTo(index: number): Promise<number> {
    if (index >= this.commits.length && this.commits.length < MAX_COMMITS && (await this.isShallow())) {
      await this.deepen(Math.max(MIN_COMMITS_FETCHED, index));
      this.commits = await this.list();
    }
    return Math.min(index, this.commits.length - 1);
  }

  /** The commit's index, or -1 if it is no first-parent ancestor within reach. */
  async find(commit: string): Promise<number> {
    for (let index = this.commits.length; !this.commits.includes(commit); index *= 4) {
      if ((await this.fetchUpTo(index)) < index) break;
    }
    return this.commits.indexOf(commit);
  }

  // The oldest commit of a shallow clone still names its parent.
  private async isShallow(): Promise<boolean> {
    return /^tree \w+\nparent /.test(await this.git.text(['cat-file', 'commit', `${this.commits.at(-1)}`]));
  }
}
