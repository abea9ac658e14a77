// A registered GitHub App: its key, its installation tokens and its webhook deliveries.
import { createHmac, generateKeyPairSync, type KeyPairKeyObjectResult, randomUUID, verify } from 'node:crypto';
import { type Call, created, linkToNext, ok, pageSize, type Reply } from './call.ts';
import type { GitHubEvent } from './events.ts';
import { shaped } from './openapi.ts';
import { found, nextId, Refusal } from './records.ts';
import type { FakeRepository } from './repository.ts';
import { everything, type Permissions, type Tokens } from './tokens.ts';

export interface Delivery {
  id: number;
  /** The same for a delivery and its redeliveries. */
  guid: string;
  event: GitHubEvent;
  redelivery: boolean;
  deliveredAt: Date;
  /** 0 if the App could not be reached or took over ten seconds. */
  status: number;
  durationMs: number;
}

const HOUR_MS = 3_600_000;
const succeeded = ({ status }: Delivery) => status >= 200 && status < 400;

let keys: KeyPairKeyObjectResult | undefined;

function keyPair() {
  keys ??= generateKeyPairSync('rsa', { modulusLength: 2048 });
  return keys;
}

export class FakeApp {
  readonly id = 4242;
  readonly webhookSecret = 'made-up-webhook-secret';
  /** Set this once the App listens. */
  webhookUrl = '';
  /** What new installation tokens get. */
  permissions: Permissions = everything('write');
  /** Finished attempts, oldest first. */
  readonly deliveries: Delivery[] = [];
  private readonly underWay = new Set<Promise<Delivery>>();

  constructor(
    private readonly tokens: Tokens,
    private readonly repositories: Map<string, FakeRepository>,
  ) {}

  get privateKey() {
    return keyPair().privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
  }

  /** Sends a signed webhook and records how it went. Never rejects. */
  deliver(event: GitHubEvent, { guid = randomUUID() as string, redelivery = false } = {}) {
    const attempt = this.send(event, guid, redelivery).finally(() => this.underWay.delete(attempt));
    this.underWay.add(attempt);
    return attempt;
  }

  redeliver({ event, guid }: Delivery) {
    return this.deliver(event, { guid, redelivery: true });
  }

  /** Waits for the deliveries under way, such as those that the App asked for again. */
  async settled() {
    while (this.underWay.size > 0) await Promise.all(this.underWay);
  }

  private async send(event: GitHubEvent, guid: string, redelivery: boolean): Promise<Delivery> {
    const body = JSON.stringify(event.payload);
    const headers = {
      'content-type': 'application/json',
      'x-github-event': event.name,
      'x-github-delivery': guid,
      'x-hub-signature-256': `sha256=${createHmac('sha256', this.webhookSecret).update(body).digest('hex')}`,
    };
    const deliveredAt = new Date();
    const start = performance.now();
    const status = await fetch(this.webhookUrl, { method: 'POST', body, headers, signal: AbortSignal.timeout(10_000) })
      .then((response) => response.arrayBuffer().then(() => response.status))
      .catch(() => 0);
    const delivery = {
      id: nextId(),
      guid,
      event,
      redelivery,
      deliveredAt,
      status,
      durationMs: performance.now() - start,
    };
    this.deliveries.push(delivery);
    return delivery;
  }

  /** Answers one of the `apps/` operations, which take the App's JWT in place of a token. */
  answer(operation: string, call: Call): Reply {
    this.checkJwt(call.authorization);
    const { params } = call;
    if (operation === 'apps/list-webhook-deliveries') return this.listDeliveries(call);
    if (operation === 'apps/create-installation-access-token') return this.mint(Number(params.installation_id));
    if (operation === 'apps/redeliver-webhook-delivery') {
      void this.redeliver(found(this.deliveries.find(({ id }) => id === Number(params.delivery_id))));
      return { status: 202, body: {} };
    }
    const { settings } = found(this.repositories.get(`${params.owner}/${params.repo}`));
    return ok(shaped('installation', { id: settings.installationId, app_id: this.id, app_slug: 'leash' }));
  }

  private checkJwt(authorization = '') {
    const [header, claims = '', signature = ''] = authorization.replace(/^bearer /i, '').split('.');
    if (
      !verify('sha256', Buffer.from(`${header}.${claims}`), keyPair().publicKey, Buffer.from(signature, 'base64url'))
    ) {
      throw new Refusal(401, 'A JSON web token could not be decoded');
    }
    const { iss, exp } = JSON.parse(Buffer.from(claims, 'base64url').toString());
    if (Number(iss) !== this.id || exp * 1000 < Date.now()) throw new Refusal(401, 'Bad credentials');
  }

  private mint(installationId: number) {
    found([...this.repositories.values()].find(({ settings }) => settings.installationId === installationId));
    const { permissions } = this;
    const expiresAt = Date.now() + HOUR_MS;
    const token = this.tokens.issue({ kind: 'installation', installationId, permissions, expiresAt });
    return created({ token, expires_at: new Date(expiresAt).toISOString(), permissions, repository_selection: 'all' });
  }

  private listDeliveries(call: Call): Reply {
    const { cursor = Number.POSITIVE_INFINITY, status } = call.query;
    const matching = this.deliveries
      .filter(
        (delivery) => delivery.id <= Number(cursor) && (!status || succeeded(delivery) === (status === 'success')),
      )
      .reverse();
    const next = matching[pageSize(call)];
    const body = matching.slice(0, pageSize(call)).map(deliveryView);
    return { status: 200, body, headers: next && linkToNext(call, 'cursor', next.id) };
  }
}

function deliveryView(delivery: Delivery) {
  const { id, guid, redelivery, status, event } = delivery;
  const payload = event.payload as { action?: string; installation?: { id: number }; repository?: { id: number } };
  return shaped('hook-delivery-item', {
    id,
    guid,
    redelivery,
    delivered_at: delivery.deliveredAt.toISOString(),
    duration: delivery.durationMs / 1000,
    status: succeeded(delivery) ? 'OK' : status ? `Invalid HTTP Response: ${status}` : 'failed to connect to host',
    status_code: status,
    event: event.name,
    action: payload.action,
    installation_id: payload.installation?.id,
    repository_id: payload.repository?.id,
  });
}
