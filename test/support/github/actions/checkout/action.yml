name: Stand-in for actions/checkout
description: Fetches from the fake GitHub. For a pull request it takes the head, where the real one takes a test merge.
inputs:
  ref: { description: A branch or commit, default: "" }
  token: { description: The token to fetch with, default: "" }
  fetch-depth: { description: 0 fetches every branch in full, default: "1" }
  persist-credentials: { description: Whether the token stays in the git config, default: "true" }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        REF: ${{ inputs.ref || github.event.pull_request.head.sha || github.ref }}
        TOKEN: ${{ inputs.token || github.token }}
        DEPTH: ${{ inputs.fetch-depth }}
        PERSIST: ${{ inputs.persist-credentials }}
      run: |
        key="http.$GITHUB_SERVER_URL/.extraheader"
        git init --quiet --initial-branch=unborn
        git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
        git config "$key" "AUTHORIZATION: basic $(printf 'x-access-token:%s' "$TOKEN" | base64 -w0)"
        if [ "$DEPTH" = 0 ]; then git fetch --quiet origin; else shallow="--depth=$DEPTH"; fi
        git fetch --quiet --no-tags $shallow origin "$REF"
        branch="${REF#refs/heads/}"
        if git show-ref --quiet "refs/remotes/origin/$branch"; then
          git checkout --quiet -B "$branch" "origin/$branch"
        else
          git checkout --quiet --detach FETCH_HEAD
        fi
        [ "$PERSIST" = true ] || git config --unset "$key"
