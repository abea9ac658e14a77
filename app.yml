# The GitHub App's manifest. docs/app.md says how to register it.
name: Leash
description: Routes pull requests, comment commands and failed CI to the repository's Leash workflow.
public: false

default_events:
  - check_run
  - issue_comment
  - pull_request
  - pull_request_review
  - repository_dispatch
  - workflow_run

default_permissions:
  # Dispatch leash.yml, and hear of failed workflows.
  actions: write
  # Show the "Fix" button, and hear it being pressed.
  checks: write
  # Read .github/leash.yml, and hear repository_dispatch.
  contents: read
  # React to commands and explain refusals, on issues and on pull requests.
  issues: write
  pull_requests: write
  # Check who has write access.
  metadata: read
