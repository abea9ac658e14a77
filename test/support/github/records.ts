// What the fake remembers. A login that ends in `[bot]` is a bot's.

export interface Issue {
  id: number;
  number: number;
  title: string;
  body: string;
  author: string;
  labels: string[];
  state: 'open' | 'closed' | 'merged';
  closedBy: string | null;
}

export interface Pull extends Issue {
  head: string;
  headSha: string;
  base: string;
  baseSha: string;
  draft: boolean;
  /** The owner of the fork that holds the head. */
  fork: string | null;
}

export interface Comment {
  id: number;
  /** The issue or pull request. */
  number: number;
  author: string;
  body: string;
}

export interface Thread {
  number: number;
  path: string;
  line: number | null;
  resolved: boolean;
  comments: Comment[];
}

export interface Review extends Comment {
  state: 'commented' | 'changes_requested' | 'approved';
  threads: Thread[];
}

export interface CheckRun {
  id: number;
  name: string;
  sha: string;
  externalId: string | undefined;
  /** A press of its button goes to this account's App. */
  author: string;
  /** Undefined while it is in progress. */
  conclusion: string | undefined;
  title: string;
  summary: string;
  annotations: { path: string; start_line: number; annotation_level: string; title: string; message: string }[];
  actions: { label: string; description: string; identifier: string }[];
}

export interface Status {
  sha: string;
  context: string;
  state: string;
  description: string;
}

export interface Reaction {
  commentId: number;
  author: string;
  content: string;
}

export interface Dispatch {
  runId: number;
  /** `owner/repo` */
  repository: string;
  ref: string;
  inputs: Record<string, string>;
  actor: string;
}

export interface CiJob {
  name: string;
  /** `failure` unless given. */
  conclusion?: string;
  steps: {
    name: string;
    /** The script. Without it, the step is an action. */
    run?: string;
    output?: string;
    /** `allowed` is a failure under `continue-on-error`. */
    result?: 'success' | 'failure' | 'allowed' | 'cancelled';
  }[];
}

export interface CiRun {
  id: number;
  path: string;
  sha: string;
  jobs: (CiJob & { id: number })[];
}

let lastId = 1000;

export function nextId() {
  return ++lastId;
}

/** Thrown to answer a request with an error. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly errors?: { resource: string; code: string; field?: string; message?: string }[],
  ) {
    super(message);
  }
}

export function invalid(resource: string, message: string) {
  return new Refusal(422, 'Validation Failed', [{ resource, code: 'custom', message }]);
}

export function found<T>(thing: T | null | undefined) {
  if (thing === null || thing === undefined) throw new Refusal(404, 'Not Found');
  return thing;
}
