import { randomBytes } from 'node:crypto';
import { Refusal } from './records.ts';
import type { FakeRepository } from './repository.ts';

export type Scope =
  'metadata' | 'actions' | 'checks' | 'contents' | 'issues' | 'pull_requests' | 'statuses' | 'workflows';
export type Level = 'read' | 'write';
export type Permissions = Partial<Record<Scope, Level>>;

export interface Grant {
  /** A user's token can do no more than its user's role in the repository allows. */
  kind: 'actions' | 'installation' | 'user';
  login: string;
  permissions: Permissions;
  /** Limits the token to the repositories of one installation. */
  installationId?: number;
  /** In milliseconds since 1970. */
  expiresAt?: number;
}

/** All that a workflow can ask for, which leaves out `workflows`. */
export function everything(level: Level): Permissions {
  return { actions: level, checks: level, contents: level, issues: level, pull_requests: level, statuses: level };
}

export class Tokens {
  private readonly grants = new Map<string, Grant>();

  /** By default, a workflow's token with every permission. */
  issue({ kind = 'actions', ...rest }: Partial<Grant> = {}) {
    const defaults = {
      actions: { login: 'github-actions[bot]', permissions: everything('write') },
      installation: { login: 'leash[bot]', permissions: everything('write') },
      user: { login: 'maintainer', permissions: { ...everything('write'), workflows: 'write' as const } },
    };
    const token = `${kind === 'user' ? 'ghp' : 'ghs'}_${randomBytes(18).toString('hex')}`;
    this.grants.set(token, { kind, ...defaults[kind], ...rest });
    return token;
  }

  expire(token: string) {
    this.grants.delete(token);
  }

  /** Null without a header. Git sends the token as the password of basic authentication. */
  identify(authorization: string | undefined) {
    if (!authorization) return null;
    const [scheme = '', value = ''] = authorization.split(' ');
    const token = /^basic$/i.test(scheme) ? Buffer.from(value, 'base64').toString().split(':').at(-1) : value;
    const grant = this.grants.get(token ?? '');
    if (!grant || (grant.expiresAt ?? Number.POSITIVE_INFINITY) <= Date.now())
      throw new Refusal(401, 'Bad credentials');
    return grant;
  }
}

export function canSee(grant: Grant, repository: FakeRepository) {
  if (grant.kind === 'user') return repository.roleOf(grant.login) !== 'none';
  return (grant.installationId ?? repository.settings.installationId) === repository.settings.installationId;
}

export function allows(grant: Grant, repository: FakeRepository, scope: Scope, level: Level) {
  if (level === 'read') return scope === 'metadata' || scope in grant.permissions;
  if (grant.permissions[scope] !== 'write') return false;
  if (grant.kind !== 'user' || scope === 'issues' || scope === 'pull_requests') return true;
  return scope !== 'checks' && ['admin', 'maintain', 'write'].includes(repository.roleOf(grant.login));
}
