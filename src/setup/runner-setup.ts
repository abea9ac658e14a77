// The parts of the work job that come straight from the config: its services, and commands that prepare the runner.
import type { Config } from '../config/config.ts';
import { block, expression, item, type Lines, quoted } from './steps.ts';

export function serviceLines({ services }: Config): Lines {
  const entries = Object.entries(services).map(([name, { image, env = {}, ports = [], options }]) =>
    block(quoted(name), [
      `image: ${literal(image)}`,
      envLines(env),
      ports.length > 0 && `ports: [${ports.map(literal).join(', ')}]`,
      options && `options: ${literal(options)}`,
    ]),
  );
  return entries.length > 0 ? block('services', entries) : [];
}

export function runnerSetupSteps({ runnerSetup, env }: Config): Lines {
  return runnerSetup.map((command) => item([`run: ${literal(command)}`, envLines(env)]));
}

function envLines(env: Record<string, string>): Lines {
  const lines = Object.entries(env).map(([name, value]) => `${quoted(name)}: ${literal(value)}`);
  return lines.length > 0 ? block('env', lines) : [];
}

/** Text from the config stays text: GitHub would otherwise evaluate an expression in it. */
function literal(text: string): string {
  return quoted(text.replaceAll('${{', () => expression("'${{'")));
}
