import { type Dispatcher, EnvHttpProxyAgent, Pool, fetch as undiciFetch } from 'undici';
import { messageOf, ProxyError } from './errors.ts';

const TUNNEL_TIMEOUT_MS = 10_000;

/** Stands in for an address that cannot be used, so that only the requests meant for it fail. It is never contacted. */
const UNUSABLE = 'unusable.invalid';

/** Every setting is required, even if empty: undici would read a missing one from `process.env`. */
export function proxiedFetch(settings: { httpProxy: string; httpsProxy: string; noProxy: string }): typeof fetch {
  const dispatcher = new EnvHttpProxyAgent({
    httpProxy: proxyUrl(settings.httpProxy),
    httpsProxy: proxyUrl(settings.httpsProxy),
    noProxy: settings.noProxy,
    clientFactory: (proxy, options) =>
      withProxyErrors(new Pool(proxy.origin, { ...options, headersTimeout: TUNNEL_TIMEOUT_MS }), proxy),
  });
  // Node's own `fetch` is another release of undici, with its own copy of these types.
  return (url, init) =>
    (undiciFetch as unknown as typeof fetch)(url, { ...init, dispatcher } as unknown as RequestInit);
}

function proxyUrl(setting: string): string {
  const url = !setting || setting.includes('://') ? setting : `http://${setting}`;
  const isUsable = !url || (/^https?:\/\/([^%/?#]|%[\da-f]{2})+\/?$/i.test(url) && URL.canParse(url));
  return isUsable ? url : `http://${UNUSABLE}`;
}

/** Makes a failed CONNECT name the proxy, without its credentials. Otherwise it would look like the destination's fault. */
function withProxyErrors(client: Dispatcher, { host }: URL): Dispatcher {
  const connect = client.connect.bind(client);
  const connectOrExplain = async (options: Dispatcher.ConnectOptions): Promise<Dispatcher.ConnectData> => {
    if (host === UNUSABLE) {
      // The value is not quoted, because it may hold a password.
      throw new ProxyError(
        'the proxy must be an http or https address such as http://proxy.example.com:3128, with any password percent-encoded',
      );
    }
    const tunnel = await connect(options).catch((error: NodeJS.ErrnoException) => {
      throw new ProxyError(`the proxy at ${host} did not answer: ${error.code ?? messageOf(error)}`);
    });
    if (tunnel.statusCode === 200) return tunnel;
    tunnel.socket.on('error', () => {}).destroy();
    throw new ProxyError(`the proxy at ${host} refused the connection with status ${tunnel.statusCode}`);
  };
  return Object.assign(client, { connect: connectOrExplain });
}
