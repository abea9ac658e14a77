// The first line of a generated workflow: how it was made, and a digest that tells whether it was edited since.
import { createHash } from 'node:crypto';

export interface Choices {
  /** The Leash App hears the events. */
  app: boolean;
  /** Proposals are published with a GitHub App's token, so that CI runs on them. */
  appToken: boolean;
  /** `OWNER/REPO@REF`, or null for a copy in the repository. */
  action: string | null;
}

const STAMP = /^# Written by `leash init( --app)?( --app-token)? (?:--vendor|--action (\S+))` \((\w+)\)\.\n/m;

export function stamped(body: string, { app, appToken, action }: Choices): string {
  const source = action === null ? '--vendor' : `--action ${action}`;
  const flags = [app && '--app', appToken && '--app-token', source].filter(Boolean).join(' ');
  return `# Written by \`leash init ${flags}\` (${digestOf(body)}).\n${body}`;
}

/** Null for a workflow that was written by hand. */
export function readStamp(text: string): (Choices & { edited: boolean }) | null {
  const [line, app, appToken, action = null, digest] = STAMP.exec(text) ?? [];
  if (!line) return null;
  return {
    app: Boolean(app),
    appToken: Boolean(appToken),
    action,
    edited: digest !== digestOf(text.replace(line, '')),
  };
}

export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 12);
}
