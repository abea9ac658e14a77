// The service containers of a job.
import { service } from '../../config/schema.ts';
import { name as plainName } from '../../config/values.ts';
import { type Contexts, resolveValue, Unknown } from './expressions.ts';
import type { Job } from './jobs.ts';
import type { CiSettings, LeftOut } from './reading.ts';

export function servicesOf({ written, contexts, env }: Job): { services: CiSettings['services']; leftOut: LeftOut[] } {
  const services: CiSettings['services'] = {};
  const leftOut: LeftOut[] = [];
  for (const [name, { credentials, volumes, ...settings }] of Object.entries(written.services)) {
    const resolved = resolveValue(settings, { ...contexts, env }) as typeof settings;
    // GitHub starts no service whose image is empty.
    if (resolved.image === '') continue;
    const unknown = [Object.values(resolved).flat(), Object.values(resolved.env)]
      .flat()
      .find((value) => value instanceof Unknown);
    const { data } = service.safeParse({
      image: resolved.image,
      ...(Object.keys(resolved.env).length > 0 && { env: resolved.env }),
      ports: resolved.ports.map(fixedPort),
      ...(resolved.options && { options: resolved.options }),
    });
    const why =
      unknown?.message ??
      (credentials ? 'It needs credentials.' : undefined) ??
      (written.container ? "CI's job reaches it by name from a container, and Leash's job runs in none." : undefined);
    if (why === undefined && data && plainName.safeParse(name).success) {
      services[name] = data;
      if (volumes)
        leftOut.push({ what: `the volumes of the service ${name}`, why: 'They name folders of the runner.' });
    } else leftOut.push({ what: `the service ${name}`, why: why ?? '`services` in the config cannot hold it.' });
  }
  return { services, leftOut };
}

/** The `job` context, in which each service has the ports that Leash's workflow will give it. */
export function withServicePorts({ written, contexts }: Job): Contexts {
  const services = Object.entries(written.services).map(([name, { ports }]) => {
    const pairs = ports.map((port) => fixedPort(port).replace(/\/.*/, '').split(':').reverse());
    return [name, { '*': true, ports: { '*': true, ...Object.fromEntries(pairs) } }];
  });
  return { ...contexts, job: { '*': true, services: Object.fromEntries(services) } };
}

/** GitHub would pick a free port of the host, which the config could not name. */
function fixedPort(port: unknown): string {
  return String(port).replace(/^(\d+)(\/\w+)?$/, '$1:$1$2');
}
