name: Stand-in for actions/download-artifact
description: Copies from the rig's artifact folder, and fails if the named artifact is not there.
inputs:
  name: { description: Without it each artifact goes into a folder of its own, default: "" }
  path: { description: Where to put the files, default: . }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        TARGET: ${{ inputs.path }}
      run: |
        mkdir -p "$TARGET"
        cp -R "$STAND_IN_ARTIFACTS/$NAME/." "$TARGET"
