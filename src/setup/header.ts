// The first line of a generated workflow: how it was made, and a digest that tells whether it was edited since.
import { hashOf } from '../system/hash.ts';

export interface WorkflowOptions {
  /** The Leash App receives the events. */
  app: boolean;
  /** Proposals are published with a GitHub App's token, so that CI runs on them. */
  appToken: boolean;
  /** `OWNER/REPO@REF`, or null for a copy in the repository. */
  action: string | null;
}

const HEADER =
  /^# Written by `leash init( --app)?( --app-token)? (?:--vendor|--action (\S+))(?: [a-z-]+)?` \((\w+)\)\.\n/m;

/** `fileFlag` is the flag that asks for this file, if it is not always written. */
export function withHeader(body: string, { app, appToken, action }: WorkflowOptions, fileFlag?: string): string {
  const source = action === null ? '--vendor' : `--action ${action}`;
  const flags = [app && '--app', appToken && '--app-token', source, fileFlag].filter(Boolean).join(' ');
  return `# Written by \`leash init ${flags}\` (${digestOf(body)}).\n${body}`;
}

/** Null for a workflow that was written by hand. */
export function readHeader(text: string): (WorkflowOptions & { edited: boolean }) | null {
  const [line, app, appToken, action = null, digest] = HEADER.exec(text) ?? [];
  if (!line) return null;
  return {
    app: Boolean(app),
    appToken: Boolean(appToken),
    action,
    edited: digest !== digestOf(text.replace(line, '')),
  };
}

export function digestOf(text: string): string {
  return hashOf(text, 12);
}
