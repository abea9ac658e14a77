name: Stand-in for actions/create-github-app-token
description: Gets an installation token from the fake GitHub, which takes the App's id as its client ID.
inputs:
  client-id: { description: The App, required: true }
  private-key: { description: Its key, required: true }
outputs:
  token: { description: The token }
runs:
  using: node24
  main: main.mjs
