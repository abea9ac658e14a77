// Holds the fake and its callers to GitHub's own description of the API.
import { Ajv, type ValidateFunction } from 'ajv';
import description from './openapi.json' with { type: 'json' };

export type Json = Record<string, unknown>;

interface Schema {
  $ref?: string;
  type?: string;
  format?: string;
  nullable?: boolean;
  enum?: unknown[];
  required?: string[];
  properties?: Record<string, Schema>;
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
}

export interface Operation {
  route: string;
  query: Record<string, Schema>;
  body: Schema | null;
  replies: Record<string, Schema | null>;
}

const { operations, schemas } = description as unknown as {
  operations: Record<string, Operation>;
  schemas: Record<string, Schema>;
};

const routes = Object.entries(operations).map(([id, operation]) => {
  const pattern = operation.route.replace(/\{(path|branch)\}/, '(?<$1>.+)').replace(/\{(\w+)\}/g, '(?<$1>[^/]+)');
  return { id, operation, pattern: new RegExp(`^${pattern}$`) };
});

export function findOperation(method: string, path: string) {
  for (const { id, operation, pattern } of routes) {
    const match = pattern.exec(`${method} ${path}`);
    const params = Object.entries(match?.groups ?? {}).map(([name, value]) => [name, decodeURIComponent(value)]);
    if (match) return { id, operation, params: Object.fromEntries(params) as Record<string, string> };
  }
  return null;
}

const ajv = new Ajv({
  strict: false,
  meta: false,
  validateSchema: false,
  inlineRefs: false,
  code: { optimize: false },
  formats: { uri: (text: string) => URL.canParse(text), 'date-time': /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d/ },
}).addSchema({ schemas }, 'api');

function problems(where: string, schema: Schema | null | undefined, value: unknown) {
  if (!schema) return [];
  const validate: ValidateFunction = ajv.compile(schema);
  return validate(value) ? [] : [ajv.errorsText(validate.errors, { dataVar: where })];
}

export function requestProblems(operation: Operation, query: Record<string, string>, body: Json | undefined) {
  const fields = operation.body?.properties ?? {};
  return [
    ...Object.entries(query).flatMap(([name, text]) => {
      const schema = operation.query[name];
      return schema
        ? problems(name, schema, schema.type === 'integer' ? Number(text) : text)
        : [`unknown query ${name}`];
    }),
    ...Object.keys(body ?? {}).flatMap((name) => (name in fields ? [] : [`unknown field ${name}`])),
    ...problems('request', operation.body, body ?? {}),
  ];
}

/** GitHub leaves most error statuses undocumented, so only a success has to be listed. */
export function replyProblems(operation: Operation, status: number, body: unknown) {
  if (status < 400 && !(status in operation.replies)) return [`undocumented status ${status}`];
  return problems('reply', operation.replies[status], body);
}

/** `fields`, plus a blank for every other field that the named schema requires. */
export function shaped<T extends Json>(name: string, fields: T) {
  return fill(schemas[name] as Schema, fields) as T;
}

const BLANKS: Record<string, unknown> = {
  uri: 'https://example.com/',
  'date-time': '2026-01-01T00:00:00Z',
  string: '',
  integer: 0,
  number: 0,
  boolean: false,
  array: [],
  null: null,
};

function fill(schema: Schema, value: unknown): unknown {
  if (schema.$ref) return fill(schemas[schema.$ref.replace('api#/schemas/', '')] as Schema, value);
  if (value === undefined) {
    const [alternative] = schema.anyOf ?? schema.oneOf ?? [];
    if (schema.nullable) return null;
    if (alternative) return fill(alternative, undefined);
    return schema.type === 'object'
      ? fill(schema, {})
      : (schema.enum?.[0] ?? BLANKS[schema.format ?? schema.type ?? '']);
  }
  if (Array.isArray(value)) return value.map((item) => fill(schema.items ?? {}, item));
  if (value === null || !schema.properties) return value;
  const filled: Json = { ...value };
  for (const [name, property] of Object.entries(schema.properties)) {
    if (filled[name] !== undefined || schema.required?.includes(name)) filled[name] = fill(property, filled[name]);
  }
  return filled;
}
