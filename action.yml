name: Leash
description: Tells flaky tests from real failures, has Claude Code fix the real ones within hard limits, and opens a pull request.
author: The Leash authors
branding:
  icon: link
  color: orange

inputs:
  anthropic-api-key:
    description: An Anthropic API key. Used only once there is something real to fix.
  claude-code-oauth-token:
    description: A Claude Code OAuth token, instead of an API key.
  github-token:
    description: The token for state, branches, pull requests and comments. With an App's token, CI runs on fix pull requests unattended.
    default: ${{ github.token }}
  mode:
    description: "`run` runs the loops that the event calls for. `triage` classifies the failures of the checkout. `test` runs its suite as a check that excuses quarantined tests."
    default: run
  loop:
    description: On `workflow_dispatch`, `schedule` or `push`, the loop to run now; `workflow_dispatch` defaults to `fix-tests`. On other events, the only loop that may start without a comment command.
  retry:
    description: Whether to try again failures that are parked, or whose proposal a person closed.
    default: "false"
  order:
    description: What the Leash App routed to this workflow, as JSON.
  phase:
    description: "`all`, or one of `admit`, `work` and `publish` when each has its own job and permissions."
    default: all
  handoff:
    description: The folder through which the phases hand over their data, and which keeps the transcripts. Defaults to `leash` in the runner's temporary folder.
  tickets:
    description: For `work` and `publish`, the `tickets` output of `admit`.
  runs:
    description: For `work`, which of the admitted runs to work on. `model` is those that may need the model key, and `free` is the others, for a job that names no secret.
    default: all
  commit:
    description: For `test`, the full SHA of a commit that Leash checks out and sets up by itself. Without it, the job's own checkout is tested as it is.

outputs:
  outcome:
    description: "`clean`, `proposed`, `skipped`, `failing`, `stopped` or `error`. Of several runs, the gravest."
  reason:
    description: The outcome in a sentence.
  branch:
    description: The branch that holds the proposal, if there is one.
  pull-request:
    description: The address of the proposal's pull request, if there is one.
  spent-usd:
    description: The estimated spend, in dollars at API list prices.
  report:
    description: The path of the JSON report.
  tickets:
    description: From `admit`, a digest of the runs that it admitted. Empty if there is nothing to work on.
  needs-model:
    description: From `admit`, `true` if an admitted run may need the model key.
  all-need-model:
    description: From `admit`, `true` if every admitted run may need the model key.

runs:
  using: node24
  main: dist/action.js
  post: dist/post.js
