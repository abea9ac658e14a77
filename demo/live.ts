const CREDENTIALS = ['ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN'];

/** The user's own access to the model, in place of the stand-in's. Ends the program if they have none. */
export function liveAccess(): Record<string, string | undefined> {
  if (!CREDENTIALS.some((name) => process.env[name])) {
    console.error(`This uses a real model and costs money. Set ${CREDENTIALS.join(' or ')} first.`);
    process.exit(2);
  }
  return Object.fromEntries([...CREDENTIALS, 'ANTHROPIC_BASE_URL'].map((name) => [name, process.env[name]]));
}
