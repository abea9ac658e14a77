import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '../system/workspace.ts';
import { checkIdentity, createClients } from './clients.ts';
import { createEndpoints } from './endpoints.ts';
import { listen } from './http.ts';
import { createRedeliveryPoll } from './redeliver.ts';
import { readSettings } from './settings.ts';

const SIGNALS = ['SIGTERM', 'SIGINT'] as const;

/** Runs the App until SIGTERM or SIGINT, and resolves once it has finished the deliveries that it took. */
export async function serve(env: Environment): Promise<void> {
  const settings = readSettings(env);
  const clients = await createClients(settings, env, Date.now);
  await checkIdentity(clients.app);
  const server = await listen(settings, createEndpoints(settings, clients, Date.now));
  const { log } = clients;

  const stopping = new AbortController();
  const { signal } = stopping;
  const drained = new Promise<void>((resolve) => {
    const stop = (name: string): void => {
      // A second signal then ends the process at once.
      for (const other of SIGNALS) process.off(other, stop);
      stopping.abort();
      resolve(server.drain());
      log.info({ signal: name }, 'Draining');
    };
    for (const name of SIGNALS) process.on(name, stop);
  });
  log.info({ url: server.url, api: settings.apiUrl }, 'Listening');

  const redeliverFailed = createRedeliveryPoll(clients.app, log, Date.now);
  while (!signal.aborted) {
    await redeliverFailed(signal);
    await sleep(settings.redeliverEveryMs, undefined, { signal }).catch(() => {});
  }
  await drained;
  log.info('Stopped');
}
