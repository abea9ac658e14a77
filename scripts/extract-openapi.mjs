// Cuts GitHub's OpenAPI description down to what the fake GitHub serves. Install @octokit/openapi outside the
// checkout (it is 400 MB), then: node scripts/extract-openapi.mjs PATH/generated/api.github.com.json && npm run format
import { readFileSync, writeFileSync } from 'node:fs';

const OPERATIONS = `
  actions/download-artifact actions/list-workflow-run-artifacts
  actions/create-workflow-dispatch actions/get-workflow apps/create-installation-access-token
  apps/get-repo-installation apps/list-webhook-deliveries apps/redeliver-webhook-delivery checks/create
  checks/list-for-ref checks/update issues/create issues/create-comment issues/get issues/list-comments
  issues/list-for-repo issues/update issues/update-comment pulls/create pulls/create-reply-for-review-comment
  pulls/get pulls/list pulls/update reactions/create-for-issue-comment repos/create-commit-status repos/get
  repos/create-dispatch-event repos/get-branch repos/get-collaborator-permission-level repos/get-content
  users/get-authenticated git/create-commit actions/get-workflow-run actions/list-jobs-for-workflow-run-attempt
  actions/download-job-logs-for-workflow-run`.match(/\S+/g);
const IN_EVENTS = ['pull-request-review', 'workflow-run'];
// Of a reply's optional fields, only those that the fake sends are kept.
const OPTIONAL = new Set('body closed_by draft permissions pull_request steps started_at completed_at'.split(' '));
const KEYWORDS = 'type enum required minimum maximum minLength maxLength minItems maxItems maxProperties'.split(' ');

const description = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const schemas = {};

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([k, v]) => [k, change(v)]));
const follow = (node) =>
  node.$ref
    ?.split('/')
    .slice(1)
    .reduce((at, key) => at[key], description) ?? node;

function reference(name) {
  if (!(name in schemas)) {
    schemas[name] = {};
    schemas[name] = trim(description.components.schemas[name], true);
  }
  return { $ref: `api#/schemas/${name}` };
}

function trim(schema, isReply) {
  if (schema.$ref) return reference(schema.$ref.split('/').at(-1));
  const inner = (child) => trim(child, isReply);
  const kept = Object.fromEntries(Object.entries(schema).filter(([key]) => KEYWORDS.includes(key)));
  if (['uri', 'date-time'].includes(schema.format)) kept.format = schema.format;
  for (const key of ['items', 'additionalProperties']) {
    if (key in schema) kept[key] = typeof schema[key] === 'object' ? inner(schema[key]) : schema[key];
  }
  for (const key of ['allOf', 'anyOf', 'oneOf']) if (schema[key]) kept[key] = schema[key].map(inner);
  if (schema.properties) {
    const wanted = ([name]) => !isReply || !schema.required || schema.required.includes(name) || OPTIONAL.has(name);
    kept.properties = mapValues(Object.fromEntries(Object.entries(schema.properties).filter(wanted)), inner);
  }
  if (!schema.nullable) return kept;
  if (!kept.type || kept.allOf || kept.anyOf || kept.oneOf) return { anyOf: [{ type: 'null' }, kept] };
  return { ...kept, nullable: true, ...(kept.enum && { enum: [...new Set([...kept.enum, null])] }) };
}

function extract(route, { parameters = [], requestBody, responses }) {
  const json = (node, isReply) => {
    const schema = node && follow(node).content?.['application/json']?.schema;
    return schema ? trim(schema, isReply) : null;
  };
  const query = parameters.map(follow).filter((parameter) => parameter.in === 'query');
  return {
    route,
    query: Object.fromEntries(query.map(({ name, schema }) => [name, trim(schema, false)])),
    body: json(requestBody, false),
    replies: mapValues(responses, (response) => json(response, true)),
  };
}

const operations = {};
for (const [path, methods] of Object.entries(description.paths)) {
  for (const [method, operation] of Object.entries(methods)) {
    if (!OPERATIONS.includes(operation.operationId)) continue;
    operations[operation.operationId] = extract(`${method.toUpperCase()} ${path}`, operation);
  }
}
IN_EVENTS.forEach(reference);
writeFileSync('test/support/github/openapi.json', JSON.stringify({ operations, schemas }));
