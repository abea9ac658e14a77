import type { Connector } from '../config/schema.ts';
import { childEnvironment } from '../system/environment.ts';
import { LeashError } from '../system/errors.ts';
import type { Environment } from '../system/workspace.ts';

/** The `mcpServers` of Claude Code's MCP config. */
export function mcpServers(connectors: Record<string, Connector>, env: Environment): Record<string, object> {
  const server = (name: string, { url, command, args = [], env: names = [] }: Connector): object => {
    if (url) return { type: 'http', url };
    return {
      command,
      args,
      env: Object.fromEntries(names.map((variable) => [variable, connectorVariable(name, variable, env)])),
    };
  };
  return Object.fromEntries(Object.entries(connectors).map(([name, connector]) => [name, server(name, connector)]));
}

function connectorVariable(connector: string, variable: string, env: Environment): string {
  try {
    childEnvironment(env, [variable]);
  } catch {
    throw new LeashError(
      `The connector "${connector}" asks for ${variable}, which is Leash's own, and the agent can read whatever a connector gets. Give it a credential of its own under another name.`,
    );
  }
  const value = env[variable];
  if (!value) throw new LeashError(`The connector "${connector}" needs ${variable}, which is not set. Set it.`);
  return value;
}
