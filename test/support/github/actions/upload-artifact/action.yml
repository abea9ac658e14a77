name: Stand-in for actions/upload-artifact
description: Copies one file, or what is in one folder, to the rig's artifact folder.
inputs:
  name: { description: The artifact, default: artifact }
  path: { description: A file or folder with no wildcards, required: true }
  if-no-files-found: { description: Fails the step if set to error, default: warn }
  overwrite: { description: Whether to replace an artifact of that name, default: "false" }
  include-hidden-files: { description: Whether to keep names that start with a dot, default: "false" }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        SOURCE: ${{ inputs.path }}
        IF_EMPTY: ${{ inputs.if-no-files-found }}
        OVERWRITE: ${{ inputs.overwrite }}
        HIDDEN: ${{ inputs.include-hidden-files }}
      run: |
        if [ -z "$(find "$SOURCE" -type f -print -quit 2>/dev/null)" ]; then
          echo "No files were found at $SOURCE."
          [ "$IF_EMPTY" != error ]
          exit
        fi
        target="$STAND_IN_ARTIFACTS/$NAME"
        if [ "$OVERWRITE" = true ]; then rm -rf "$target"; fi
        mkdir "$target"
        if [ -d "$SOURCE" ]; then SOURCE="$SOURCE/."; fi
        cp -RL "$SOURCE" "$target"
        [ "$HIDDEN" = true ] || find "$target" -mindepth 1 -name '.*' -prune -exec rm -rf {} +
