// Why git could not do something on a remote, and whether waiting can help. Git's exit code tells none of these apart.
import { LeashError } from './errors.ts';

/** The first match wins: a hook may print anything, and git often adds that the remote hung up to another cause. */
const FAULTS = [
  {
    fault: 'workflows',
    sign: /without `workflows?` (permission|scope)/,
    advice:
      'The tested commit has other workflow files than the default branch. Update its branch, or give Leash a token with the `workflows` permission.',
  },
  {
    fault: 'signature',
    sign: /must have verified signatures/i,
    advice:
      "A rule requires signed commits on that branch. Publish with a workflow's token or an App's, for which GitHub signs them. Or exempt the branch from the rule, and sign its commits yourself before you merge.",
  },
  {
    fault: 'name',
    sign: /exists; cannot create|directory file conflict|refname conflict/,
    advice: 'Git cannot keep it beside a branch whose name is the start of its own, such as `leash`. Rename that one.',
  },
  {
    fault: 'server',
    sign: /(returned error:|HTTP) (5\d\d|408|429)|Internal Server Error|Service Unavailable|Bad Gateway|\((failure|unpacker error|failed to (update ref|lock))\)|cannot lock ref/i,
    advice: "The remote's server kept failing. Try again later.",
  },
  {
    fault: 'rule',
    sign: /\[remote rejected\](?! \(permission denied)/,
    advice: 'A rule or a hook on the remote refused it. Allow Leash to push there.',
  },
  {
    fault: 'authentication',
    sign: /Authentication failed|could not read (Username|Password)|Permission denied \(\w|(returned error:|HTTP) 401/,
    advice: 'The remote accepted no credential. Check that the token or key is set, and has not expired.',
  },
  {
    fault: 'permission',
    sign: /(returned error:|HTTP) 403|Permission to \S+ denied|\(permission denied\)|marked as read only/,
    advice:
      'The credential lacks permission. In a workflow, reading needs `contents: read`, and pushing needs `contents: write`.',
  },
  {
    fault: 'address',
    sign: /repository (\S+ )?not found|not appear to be a git repository|(returned error:|HTTP) 404/i,
    advice: 'No repository is there, or the credential may not see it. Check the address and your access.',
  },
  {
    fault: 'trust',
    sign: /SSL certificate|certificate (verif|subject)|Host key verification failed/,
    advice: "This machine does not trust the remote's certificate or host key.",
  },
  {
    fault: 'request',
    sign: /not our ref|unadvertised object|couldn't find remote ref|(returned error:|HTTP|response) 4\d\d/,
    advice: 'The remote refused the request.',
  },
  {
    fault: 'network',
    sign: /unable to (access|connect|look up)|^ssh: (connect|Could not resolve)|Connection (reset|closed|timed out)|RPC failed|hung up|early EOF|unexpected disconnect|expected flush|Broken pipe|\[remote failure\]/im,
    advice: 'The network connection kept failing. Check the network and any proxy, then try again.',
  },
] as const;

export class RemoteError extends LeashError {
  readonly fault: (typeof FAULTS)[number]['fault'] | 'unknown';

  /** `action` completes "Could not …". */
  constructor(
    action: string,
    readonly gitSays: string,
  ) {
    const known = FAULTS.find(({ sign }) => sign.test(gitSays));
    super([`Could not ${action}.`, known?.advice, `Git says: ${gitSays}`].filter(Boolean).join(' '));
    this.fault = known?.fault ?? 'unknown';
  }

  get isTransient(): boolean {
    return this.fault === 'server' || this.fault === 'network';
  }
}
