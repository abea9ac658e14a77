// A stand-in for GitHub on loopback: real git over HTTP, and the part of the API that Leash calls.
// It answers from this process, so a synchronous child process that talks to it would wait for ever.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { FakeApp } from './app.ts';
import { type Call, ok, type Reply } from './call.ts';
import { findJob, logOf } from './ci-runs.ts';
import { type Fault, Faults, replyOf } from './faults.ts';
import { createBare, serveGit } from './git-http.ts';
import { reviewThreads, type ThreadsQuery, viewer } from './graphql.ts';
import { findOperation, type Json, replyProblems, requestProblems, shaped } from './openapi.ts';
import { type Dispatch, found, Refusal } from './records.ts';
import { FakeRepository, type Settings } from './repository.ts';
import { REPOSITORY_OPERATIONS } from './rest.ts';
import { MemoryStorage } from './storage.ts';
import { canSee, everything, type Grant, Tokens } from './tokens.ts';
import { userView } from './views.ts';

export interface GitHubOptions {
  /** A folder for the bare repositories. */
  root: string;
  port?: number;
  /** False skips the checks against GitHub's API description, for load tests. */
  validate?: boolean;
}

/** `from` is a local git folder, whose current branch becomes the default. With `files` instead, there is no git. */
export type RepositoryOptions = Partial<Settings> & { name?: string; from?: string; files?: Record<string, string> };

export interface LoggedRequest {
  /** Such as `POST /repos/acme/demo/pulls` or `POST /acme/demo.git/git-receive-pack`, with no query. */
  line: string;
  body: Json | undefined;
  userAgent: string | undefined;
  /** 0 if no reply was completed. */
  status: number;
}

const ARTIFACT_PATH = /^\/artifacts\/(.+)\/(\d+)$/;
const LOG_PATH = /^\/logs\/(.+)\/(\d+)$/;
const GIT_PATH = /^\/([^/]+\/[^/]+?)(?:\.git)?(\/info\/refs|\/git-(?:upload|receive)-pack)$/;
const DEFAULT_SETTINGS = {
  public: false,
  actionsMayOpenPulls: true,
  workflowState: 'active',
  returnsRunDetails: true,
  signsCommits: true,
  requiresSignatures: false,
  installationId: 1,
} as const;

export class FakeGitHub {
  readonly repositories = new Map<string, FakeRepository>();
  readonly requests: LoggedRequest[] = [];
  /** Departures from GitHub's API description. `close` throws if any are left. */
  readonly violations: string[] = [];
  onDispatch: (dispatch: Dispatch) => void = () => {};
  port = 0;
  url = '';
  apiUrl = '';
  private readonly issuer = new Tokens();
  private readonly faults = new Faults();
  private readonly server = createServer((request, response) => {
    this.serve(request, response).catch(() => response.destroy());
  });
  readonly app = new FakeApp(this.issuer, this.repositories);
  readonly tokens = {
    actions: this.token(),
    readOnly: this.token({ permissions: everything('read') }),
    maintainer: this.token({ kind: 'user' }),
  };

  constructor(private readonly options: GitHubOptions) {}

  async listen() {
    // Longer than any client's, so that none sends a request into a connection that is being closed.
    this.server.keepAliveTimeout = 600_000;
    await once(this.server.listen(this.options.port ?? 0, '127.0.0.1'), 'listening');
    this.port = (this.server.address() as AddressInfo).port;
    this.url = `http://127.0.0.1:${this.port}`;
    this.apiUrl = `${this.url}/api/v3`;
  }

  token(grant?: Partial<Grant>) {
    return this.issuer.issue(grant);
  }

  expire(token: string) {
    this.issuer.expire(token);
  }

  createRepository({ name = 'acme/demo', from, files = {}, ...settings }: RepositoryOptions = {}) {
    const bare = from ? createBare(join(this.options.root, `${name}.git`), from) : null;
    const defaultBranch = settings.defaultBranch ?? bare?.branch ?? 'main';
    const storage = bare?.storage ?? new MemoryStorage(files, [defaultBranch]);
    const all = { ...DEFAULT_SETTINGS, protectedBranches: [], ...settings, defaultBranch };
    const repository = new FakeRepository(this.url, name, storage, all);
    this.repositories.set(name, repository);
    return repository;
  }

  /** The variables by which Actions names this server and a repository, and a token. */
  env(repository: FakeRepository, token = this.tokens.actions) {
    return {
      GITHUB_SERVER_URL: this.url,
      GITHUB_API_URL: this.apiUrl,
      GITHUB_GRAPHQL_URL: `${this.url}/api/graphql`,
      GITHUB_REPOSITORY: repository.fullName,
      GITHUB_TOKEN: token,
    };
  }

  /** Fails the next request whose line, as in `requests`, matches. */
  fail(pattern: RegExp, fault: Fault = {}) {
    this.faults.add(pattern, fault);
  }

  /** The API requests that asked for a change, as lines. */
  writes() {
    return this.requests.map(({ line }) => line).filter((line) => /^(?!GET)\w+ \/repos\//.test(line));
  }

  async close() {
    await this.app.settled();
    const closed = once(this.server.close(), 'close');
    this.server.closeAllConnections();
    await closed;
    if (this.violations.length > 0) throw new Error(`GitHub's API was not kept to:\n${this.violations.join('\n')}`);
  }

  private async serve(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(request.url ?? '', this.url);
    const input = Buffer.concat(await request.toArray());
    const line = `${request.method} ${url.pathname.replace(/^\/api(\/v3)?(?=\/)/, '')}`;
    const logged: LoggedRequest = { line, body: undefined, userAgent: request.headers['user-agent'], status: 0 };
    this.requests.push(logged);

    const fault = this.faults.take(line);
    const answer = fault && !fault.after ? null : await this.route(request, url, input, logged);
    const reply = fault ? replyOf(fault) : (answer as Reply);
    if (reply === 'drop') return void response.destroy();
    if (reply === 'hang') return void response.writeHead(200, { 'content-type': 'application/json' }).write('[');
    logged.status = reply.status;
    const isJson = reply.body !== undefined && !Buffer.isBuffer(reply.body);
    response.writeHead(reply.status, { ...(isJson && { 'content-type': 'application/json' }), ...reply.headers });
    response.end(isJson ? JSON.stringify(reply.body) : reply.body);
  }

  private async route(request: IncomingMessage, url: URL, input: Buffer, logged: LoggedRequest): Promise<Reply> {
    const { authorization } = request.headers;
    const [, name, path] = GIT_PATH.exec(url.pathname) ?? [];
    try {
      if (name && path) {
        return await serveGit(
          { request, url, path, input },
          this.repositories.get(name),
          this.issuer.identify(authorization),
        );
      }
      const [, owner, artifact] = ARTIFACT_PATH.exec(url.pathname) ?? [];
      if (owner) {
        const body = Buffer.from(found(this.repositories.get(owner)?.artifacts[Number(artifact)]).zip);
        return { status: 200, headers: { 'content-type': 'application/zip' }, body };
      }
      const [, logOwner, job] = LOG_PATH.exec(url.pathname) ?? [];
      if (logOwner) {
        // The address is the storage's only credential, and it refuses a request that brings another.
        if (authorization) throw new Refusal(403, 'Server failed to authenticate the request.');
        const body = Buffer.from(logOf(findJob(found(this.repositories.get(logOwner)), job)));
        return { status: 200, headers: { 'content-type': 'text/plain' }, body };
      }
      logged.body = input.length > 0 ? JSON.parse(input.toString()) : undefined;
      if (url.pathname !== '/api/graphql') return this.rest(request, url, logged);
      const query = logged.body as unknown as ThreadsQuery;
      if (query.query.includes('viewer {')) return viewer(this.authenticate(authorization));
      const repository = this.repositories.get(`${query.variables.owner}/${query.variables.repo}`);
      return reviewThreads(query, repository, this.authenticate(authorization));
    } catch (error) {
      if (error instanceof Refusal) return name ? gitRefusal(error) : apiRefusal(error);
      this.violations.push(`${logged.line}: ${error instanceof Error ? error.stack : error}`);
      return { status: 500, body: { message: 'Server Error' } };
    }
  }

  private rest({ method = '', headers }: IncomingMessage, url: URL, { line, body }: LoggedRequest) {
    const match = url.pathname.startsWith('/api/v3/') && findOperation(method, url.pathname.slice('/api/v3'.length));
    if (!match) throw new Error('The fake GitHub has no such operation.');
    const { id, operation, params } = match;
    const query = Object.fromEntries(url.searchParams);
    const check = (find: () => string[]) => {
      const problems = this.options.validate === false ? [] : find();
      this.violations.push(...problems.map((problem) => `${line}: ${problem}`));
      return problems;
    };

    const [problem] = check(() => requestProblems(operation, query, body));
    if (problem) throw new Refusal(422, `Invalid request.\n\n${problem}`);
    let reply: Reply;
    try {
      reply = this.perform(id, { url, params, query, body: body ?? {}, authorization: headers.authorization });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      reply = apiRefusal(error);
    }
    check(() => replyProblems(operation, reply.status, reply.body));
    return reply;
  }

  private perform(id: string, call: Call) {
    if (id.startsWith('apps/')) return this.app.answer(id, call);
    const grant = this.authenticate(call.authorization);
    if (id === 'users/get-authenticated') {
      if (grant.kind !== 'user') throw new Refusal(403, 'Resource not accessible by integration');
      return ok(shaped('public-user', userView(grant.login)));
    }
    const repo = found(this.repositories.get(`${call.params.owner}/${call.params.repo}`));
    if (!canSee(grant, repo)) throw new Refusal(404, 'Not Found');
    return found(REPOSITORY_OPERATIONS[id])({ ...call, repo, grant, onDispatch: this.onDispatch });
  }

  private authenticate(authorization: string | undefined) {
    const grant = this.issuer.identify(authorization);
    if (!grant) throw new Refusal(401, 'Requires authentication');
    return grant;
  }
}

function apiRefusal({ status, message, errors }: Refusal): Reply {
  return { status, body: { message, errors, documentation_url: 'https://docs.github.com/rest' } };
}

function gitRefusal({ status, message }: Refusal): Reply {
  const headers = { 'content-type': 'text/plain', 'www-authenticate': 'Basic realm="GitHub"' };
  return { status, headers, body: Buffer.from(message) };
}

export async function startGitHub(options: GitHubOptions) {
  const github = new FakeGitHub(options);
  await github.listen();
  return github;
}
