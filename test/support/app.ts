// The App in a process of its own, on loopback, registered with the fake GitHub.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { buildSync } from 'esbuild';
import type { FakeGitHub } from './github/server.ts';
import { ROOT } from './machine.ts';

/** The least that a repository needs for the App's dispatch to be accepted. */
export const WORKFLOW = { '.github/workflows/leash.yml': 'on: { workflow_dispatch: { inputs: { order: {} } } }' };

const SERVE = "import { serve } from './src/app/serve.ts'; await serve(process.env);";

export function appEnv(github: FakeGitHub) {
  return {
    APP_ID: `${github.app.id}`,
    PRIVATE_KEY: github.app.privateKey,
    WEBHOOK_SECRET: github.app.webhookSecret,
    GHE_HOST: `127.0.0.1:${github.port}`,
    GHE_PROTOCOL: 'http',
    HOST: '127.0.0.1',
    PORT: '0',
  };
}

/** Resolves once it listens and gets the fake's deliveries. `source` replaces Leash with another program. */
export async function startApp(github: FakeGitHub, env: Record<string, string> = {}, source = SERVE) {
  // Under node_modules, so that the bundle finds Probot as the installed package does.
  mkdirSync(join(ROOT, 'node_modules/.cache'), { recursive: true });
  const dir = mkdtempSync(join(ROOT, 'node_modules/.cache/leash-app-'));
  const outfile = join(dir, 'app.mjs');
  const stdin = { contents: source, resolveDir: ROOT };
  buildSync({ stdin, outfile, bundle: true, packages: 'external', platform: 'node', format: 'esm' });

  const child = spawn(process.execPath, [outfile], {
    cwd: dir,
    env: { HOME: dir, ...appEnv(github), ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'close').then(([code]) => {
    rmSync(dir, { recursive: true });
    return code as number | null;
  });
  const log: Record<string, unknown>[] = [];
  const lines = createInterface(child.stdout).on('line', (line) => log.push(JSON.parse(line)));

  /** Waits for the first entry of the log with this message. */
  async function logged(message: string) {
    for (let ended = false; ; ) {
      const entry = log.find(({ msg }) => msg === message);
      if (entry) return entry;
      if (ended) throw new Error(`The App ended without logging "${message}".`);
      ended = await Promise.race([once(lines, 'line').then(() => false), exited.then(() => true)]);
    }
  }

  const url = String((await logged('Listening')).url);
  github.app.webhookUrl = `${url}/api/github/webhooks`;
  return {
    url,
    pid: child.pid,
    log,
    logged,
    /** Resolves to the exit code. */
    stop(signal: NodeJS.Signals = 'SIGTERM') {
      child.kill(signal);
      return exited;
    },
  };
}
