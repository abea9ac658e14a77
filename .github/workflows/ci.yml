name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule: [{ cron: "41 4 * * 1" }]
  workflow_dispatch:

permissions: {}

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          init-shell: none
      - name: Allow the user namespaces that bubblewrap and the tests of act need
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - if: github.event_name == 'push' || github.event_name == 'pull_request'
        run: .ci/run
      - if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        run: npm ci && .ci/toolchains weekly && npm run test:weekly
