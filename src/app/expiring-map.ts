export interface ExpiringMap<Value> {
  get(key: string): Value | undefined;
  set(key: string, value: Value): void;
}

const MAX_ENTRIES = 20_000;

/** A map whose entries expire. When it is full, the oldest is dropped. Nothing in it has to survive a restart. */
export function createExpiringMap<Value>(
  lifeMs: number,
  now: () => number,
  maxEntries = MAX_ENTRIES,
): ExpiringMap<Value> {
  const entries = new Map<string, { value: Value; until: number }>();
  return {
    get(key) {
      const entry = entries.get(key);
      return entry && entry.until > now() ? entry.value : undefined;
    },
    set(key, value) {
      entries.delete(key);
      entries.set(key, { value, until: now() + lifeMs });
      for (const [oldest, { until }] of entries) {
        if (entries.size <= maxEntries && until > now()) break;
        entries.delete(oldest);
      }
    },
  };
}
