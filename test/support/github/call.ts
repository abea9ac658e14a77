import type { Json } from './openapi.ts';

export interface Call {
  url: URL;
  params: Record<string, string>;
  query: Record<string, string>;
  body: Json;
  authorization: string | undefined;
}

export interface Reply {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

export const ok = (body: unknown): Reply => ({ status: 200, body });
export const created = (body: unknown): Reply => ({ status: 201, body });

export function pageSize({ query }: Call) {
  return Math.min(Number(query.per_page ?? 30), 100);
}

export function linkToNext(call: Call, name: string, value: number) {
  const next = new URL(call.url);
  next.searchParams.set(name, String(value));
  return { link: `<${next}>; rel="next"` };
}

export function paged<T>(call: Call, items: T[], view: (item: T) => unknown): Reply {
  const page = Number(call.query.page ?? 1);
  const end = page * pageSize(call);
  const body = items.slice(end - pageSize(call), end).map(view);
  return { status: 200, body, headers: end < items.length ? linkToNext(call, 'page', page + 1) : {} };
}
