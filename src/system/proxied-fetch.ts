import { type Dispatcher, EnvHttpProxyAgent, Pool, fetch as undiciFetch } from 'undici';
import { messageOf, ProxyError } from './errors.ts';

const TUNNEL_TIMEOUT_MS = 10_000;

/** Every setting is required, even if empty: undici would read a missing one from `process.env`. */
export function proxiedFetch(settings: { httpProxy: string; httpsProxy: string; noProxy: string }): typeof fetch {
  const clientFactory = (proxy: URL, options: object): Dispatcher =>
    withProxyErrors(new Pool(proxy.origin, { ...options, headersTimeout: TUNNEL_TIMEOUT_MS }), proxy);
  const dispatcher = new EnvHttpProxyAgent({ ...settings, clientFactory });
  // Node's own `fetch` is another release of undici, with its own copy of these types.
  return (url, init) =>
    (undiciFetch as unknown as typeof fetch)(url, { ...init, dispatcher } as unknown as RequestInit);
}

/** Makes a failed CONNECT name the proxy, without its credentials. Otherwise it would look like the destination's fault. */
function withProxyErrors(client: Dispatcher, { host }: URL): Dispatcher {
  const connect = client.connect.bind(client);
  const connectOrExplain = async (options: Dispatcher.ConnectOptions): Promise<Dispatcher.ConnectData> => {
    const tunnel = await connect(options).catch((error: NodeJS.ErrnoException) => {
      throw new ProxyError(`the proxy at ${host} did not answer: ${error.code ?? messageOf(error)}`);
    });
    if (tunnel.statusCode === 200) return tunnel;
    tunnel.socket.on('error', () => {}).destroy();
    throw new ProxyError(`the proxy at ${host} refused the connection with status ${tunnel.statusCode}`);
  };
  return Object.assign(client, { connect: connectOrExplain });
}
