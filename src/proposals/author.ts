// Whose name a proposal's commits carry. The name decides nothing: the state says, by their ids, which are Leash's own.
import { isIP } from 'node:net';
import { getTokenBot } from '../github/commits.ts';
import { explain, LeashError } from '../system/errors.ts';
import { type Identity, LEASH_IDENTITY } from '../system/git.ts';
import type { Remote } from './remote.ts';

export interface Author extends Identity {
  /** Why GitHub will not sign this author's commits, in a sentence. Null for a bot. */
  whyUnsigned: string | null;
}

const ONLY_BOTS = "GitHub signs commits only for a workflow's token or an App's.";

/** The bot whose token publishes, or else an address that belongs to nobody. */
export async function findAuthor(remote: Remote): Promise<Author> {
  try {
    const github = await remote.github();
    const bot = github && (await getTokenBot(github));
    if (!bot || !remote.location) return { ...LEASH_IDENTITY, whyUnsigned: ONLY_BOTS };
    const email = `${bot.id}+${bot.login}@users.noreply.${mailDomainOf(remote.location.webUrl)}`;
    return { name: bot.login, email, whyUnsigned: null };
  } catch (error) {
    // Proven work is not held back for the sake of a name.
    if (!(error instanceof LeashError)) throw error;
    return { ...LEASH_IDENTITY, whyUnsigned: explain(error) };
  }
}

/** GitHub Enterprise has addresses under its own host name. A bare IP address can have none. */
function mailDomainOf(webUrl: string): string {
  const { hostname } = new URL(webUrl);
  return isIP(hostname) ? 'github.com' : hostname;
}
