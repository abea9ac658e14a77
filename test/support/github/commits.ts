// Commits made through the API. The signature has the layout of GitHub's own, but no key made it.
import { randomBytes } from 'node:crypto';
import { type Json, shaped } from './openapi.ts';
import { Refusal } from './records.ts';
import type { FakeRepository } from './repository.ts';
import type { Grant } from './tokens.ts';
import { idOf } from './views.ts';

interface NewCommit {
  message: string;
  tree: string;
  parents?: string[];
  author?: { name: string; email: string };
  committer?: { name: string; email: string };
}

/** GitHub signs for a bot, and only if the request names no author and no committer. */
export function createCommit({ bare, settings }: FakeRepository, { kind, login }: Grant, body: Json) {
  const { message, tree, parents = [], ...named } = body as unknown as NewCommit;
  if (!bare.has(tree, 'tree')) throw new Refusal(422, 'Tree SHA does not exist');
  if (!parents.every((parent) => bare.has(parent, 'commit'))) {
    throw new Refusal(422, 'Parent SHA does not exist or is not a commit object');
  }
  const verified = settings.signsCommits && kind !== 'user' && !named.author && !named.committer;
  const author = named.author ?? { name: login, email: `${idOf(login)}+${login}@users.noreply.github.com` };
  const committer = verified ? { name: 'GitHub', email: 'noreply@github.com' } : (named.committer ?? author);
  const now = `${Math.floor(Date.now() / 1000)} +0000`;
  const headers = [
    `tree ${tree}`,
    ...parents.map((parent) => `parent ${parent}`),
    `author ${author.name} <${author.email}> ${now}`,
    `committer ${committer.name} <${committer.email}> ${now}`,
  ];
  const payload = `${headers.join('\n')}\n\n${message}`;
  const lines = [
    '-----BEGIN PGP SIGNATURE-----',
    '',
    randomBytes(48).toString('base64'),
    '-----END PGP SIGNATURE-----',
    '',
  ];
  const object = verified ? `${headers.join('\n')}\ngpgsig ${lines.join('\n ')}\n\n${message}` : payload;
  return shaped('git-commit', {
    ...{ sha: bare.writeCommit(object), message, author, committer },
    tree: { sha: tree },
    parents: parents.map((sha) => ({ sha })),
    verification: verified
      ? { verified, reason: 'valid', payload, signature: lines.join('\n') }
      : { verified, reason: 'unsigned' },
  });
}
