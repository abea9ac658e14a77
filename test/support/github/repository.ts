// One repository's state, and what people do to it. Nothing here goes through HTTP, so it is all synchronous.
import { eventsOf } from './events.ts';
import type { CheckRun, CiRun, Comment, Dispatch, Issue, Pull, Reaction, Review, Status, Thread } from './records.ts';
import { found, invalid, nextId, Refusal } from './records.ts';
import { BareStorage, MemoryStorage, type Storage } from './storage.ts';

export type Role = 'admin' | 'maintain' | 'write' | 'triage' | 'read' | 'none';

/** A test may change these at any time. */
export interface Settings {
  defaultBranch: string;
  /** Anyone may then fetch without a token, and has the role `read`. */
  public: boolean;
  protectedBranches: string[];
  actionsMayOpenPulls: boolean;
  workflowState: 'active' | 'disabled_inactivity' | 'disabled_manually';
  /** False answers every dispatch with 204, as GitHub Enterprise Server does. */
  returnsRunDetails: boolean;
  /** False stands for a GitHub Enterprise Server on which signing is not set up. */
  signsCommits: boolean;
  /** A ruleset on every branch refuses a push that brings it an unsigned commit. */
  requiresSignatures: boolean;
  installationId: number;
}

export interface NewPull extends Partial<Pick<Pull, 'base' | 'title' | 'body' | 'author' | 'labels' | 'draft'>> {
  head: string;
  /** Makes it a pull request from the author's fork: the local git folder that has `head`, or true without git. */
  fork?: string | true;
}

export interface NewReview extends Partial<Pick<Review, 'author' | 'body' | 'state'>> {
  threads?: { path: string; line: number | null; body: string; resolved?: boolean }[];
}

export class FakeRepository {
  readonly id = nextId();
  readonly owner: string;
  readonly name: string;
  /** The repository's page. */
  readonly url: string;
  readonly cloneUrl: string;
  readonly issues: Issue[] = [];
  readonly comments: Comment[] = [];
  readonly threads: Thread[] = [];
  readonly reactions: Reaction[] = [];
  readonly checks: CheckRun[] = [];
  readonly statuses: Status[] = [];
  readonly dispatches: Dispatch[] = [];
  /** What workflow runs have uploaded. An artifact's id is its index. */
  readonly artifacts: { runId: number; name: string; zip: Uint8Array }[] = [];
  /** The runs for which `events.workflowRun` has made an event. */
  readonly ciRuns: CiRun[] = [];
  /** The types of the `repository_dispatch` events that were sent through the API. */
  readonly sentEvents: string[] = [];
  /** Builds webhook payloads from the state as it is now. */
  readonly events = eventsOf(this);
  private readonly allPulls: Pull[] = [];
  private readonly roles = new Map<string, Role>([
    ['maintainer', 'write'],
    ['reader', 'read'],
  ]);

  constructor(
    serverUrl: string,
    readonly fullName: string,
    readonly storage: Storage,
    readonly settings: Settings,
  ) {
    [this.owner = '', this.name = ''] = fullName.split('/');
    this.url = `${serverUrl}/${fullName}`;
    this.cloneUrl = `${this.url}.git`;
  }

  get bare() {
    if (this.storage instanceof BareStorage) return this.storage;
    throw new Error(`${this.fullName} was made from files in memory and has no git repository.`);
  }

  /** The bare repository. Pushing to this path skips the token and branch checks. */
  get gitDir() {
    return this.bare.dir;
  }

  git(...args: string[]) {
    return this.bare.git(...args);
  }

  /** Pushes from a local git folder, as a person who may do anything. */
  push(dir: string, refspec: string) {
    this.git('fetch', '--quiet', '--update-shallow', dir, refspec.includes(':') ? refspec : `+${refspec}:${refspec}`);
  }

  /** The commit that a ref names, or null. */
  sha(ref = this.settings.defaultBranch) {
    return this.storage.resolve(ref);
  }

  file(path: string, ref = this.settings.defaultBranch) {
    return this.storage.read(ref, path);
  }

  branches() {
    return [...this.storage.branches().keys()];
  }

  setPermission(login: string, role: Role) {
    this.roles.set(login, role);
  }

  roleOf(login: string) {
    return this.roles.get(login) ?? (this.settings.public ? 'read' : 'none');
  }

  /** Lets each open pull request follow its branches, and closes it if one of them is gone. */
  followBranches() {
    const open = this.allPulls.filter(({ state }) => state === 'open');
    const branches = open.length > 0 ? this.storage.branches() : new Map<string, string>();
    for (const pull of open) {
      const headSha = pull.fork ? pull.headSha : branches.get(pull.head);
      const baseSha = branches.get(pull.base);
      if (!headSha || !baseSha) Object.assign(pull, { state: 'closed', closedBy: 'maintainer' });
      else {
        if (headSha !== pull.headSha) this.storage.setPullHead(pull.number, headSha);
        Object.assign(pull, { headSha, baseSha });
      }
    }
  }

  get pulls() {
    this.followBranches();
    return this.allPulls;
  }

  pull(number: number) {
    return found(this.pulls.find((pull) => pull.number === number));
  }

  /** An issue or a pull request. */
  issue(number: number): Issue | Pull {
    return found([...this.issues, ...this.allPulls].find((issue) => issue.number === number));
  }

  commentsOn(number: number) {
    return this.comments.filter((comment) => comment.number === number);
  }

  private newIssue({ title = 'A title', body = '', author = 'maintainer', labels = [] }: Partial<Issue>): Issue {
    const number = this.issues.length + this.allPulls.length + 1;
    return { id: nextId(), number, title, body, author, labels: [...labels], state: 'open', closedBy: null };
  }

  openIssue(fields: Partial<Pick<Issue, 'title' | 'body' | 'author' | 'labels'>> = {}) {
    const issue = this.newIssue(fields);
    this.issues.push(issue);
    return issue;
  }

  /** In a repository without git, this also makes the head branch. */
  openPull(fields: NewPull) {
    if (this.storage instanceof MemoryStorage) this.storage.addBranch(fields.head);
    return this.createPull({ author: fields.fork ? 'stranger' : 'maintainer', ...fields });
  }

  createPull({ head, base = this.settings.defaultBranch, draft = false, fork, ...fields }: NewPull) {
    const issue = this.newIssue(fields);
    const branches = this.storage.branches();
    if (typeof fork === 'string') this.push(fork, `${head}:refs/pull/${issue.number}/head`);
    const headSha = typeof fork === 'string' ? this.sha(`refs/pull/${issue.number}/head`) : branches.get(head);
    const baseSha = branches.get(base);
    if (!headSha || !baseSha) {
      const field = headSha ? 'base' : 'head';
      throw new Refusal(422, 'Validation Failed', [{ resource: 'PullRequest', field, code: 'invalid' }]);
    }
    const pull: Pull = { ...issue, head, headSha, base, baseSha, draft, fork: fork ? issue.author : null };
    const same = (other: Pull) => other.head === head && other.base === base && other.fork === pull.fork;
    if (this.pulls.some((other) => other.state === 'open' && same(other))) {
      throw invalid('PullRequest', `A pull request already exists for ${pull.fork ?? this.owner}:${head}.`);
    }
    if (!this.storage.isAhead(headSha, baseSha)) throw invalid('PullRequest', `No commits between ${base} and ${head}`);
    this.storage.setPullHead(pull.number, headSha);
    this.allPulls.push(pull);
    return pull;
  }

  /** Closes an issue or a pull request. */
  close(number: number, by = 'maintainer') {
    this.followBranches();
    const issue = this.issue(number);
    if (issue.state === 'open') Object.assign(issue, { state: 'closed', closedBy: by });
  }

  /** Returns the base branch's new commit. */
  merge(number: number, { squash = false, deleteBranch = false, by = 'maintainer' } = {}) {
    const pull = this.pull(number);
    if (pull.state !== 'open') throw new Error(`Pull request #${number} is ${pull.state}.`);
    const tree = this.git('merge-tree', '--write-tree', pull.baseSha, pull.headSha);
    const parents = ['-p', pull.baseSha, ...(squash ? [] : ['-p', pull.headSha])];
    const commit = this.git('commit-tree', ...parents, '-m', `${pull.title} (#${number})`, tree);
    this.git('update-ref', `refs/heads/${pull.base}`, commit);
    if (deleteBranch) this.git('update-ref', '-d', `refs/heads/${pull.head}`);
    Object.assign(pull, { state: 'merged', closedBy: by });
    return commit;
  }

  label(number: number, ...labels: string[]) {
    this.issue(number).labels.push(...labels);
  }

  comment(number: number, body: string, author = 'maintainer') {
    const comment = { id: nextId(), number: this.issue(number).number, author, body };
    this.comments.push(comment);
    return comment;
  }

  review(number: number, { author = 'maintainer', body = '', state = 'commented', threads = [] }: NewReview = {}) {
    const started = threads.map(({ body, resolved = false, ...place }) => {
      const thread: Thread = { number, resolved, ...place, comments: [] };
      this.reply(thread, body, author);
      return thread;
    });
    this.threads.push(...started);
    return { id: nextId(), number, author, body, state, threads: started } satisfies Review;
  }

  reply(thread: Thread, body: string, author = 'maintainer') {
    const comment = { id: nextId(), number: thread.number, author, body };
    thread.comments.push(comment);
    return comment;
  }
}
