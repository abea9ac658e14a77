name: Stand-in for actions/setup-node
description: Installs nothing, because the rig has put Node 24 on PATH.
runs:
  using: composite
  steps:
    - shell: bash
      run: node --version
