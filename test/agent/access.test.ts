import { describe, expect, onTestFinished, test } from 'vitest';
import { findModelAccess } from '../../src/agent/access.ts';
import { listenOnLoopback } from '../../src/agent/loopback.ts';
import { bash, done, using } from '../support/model.ts';
import { useAgent } from './rig.ts';

test.each([
  [
    { ANTHROPIC_API_KEY: ' key\r\n', CLAUDE_CODE_OAUTH_TOKEN: 'token' },
    { variable: 'ANTHROPIC_API_KEY', secret: 'key' },
  ],
  [{ ANTHROPIC_AUTH_TOKEN: 'token', ANTHROPIC_BASE_URL: '' }, { baseUrl: 'https://api.anthropic.com' }],
  [{ ANTHROPIC_API_KEY: 'key', CLAUDE_CODE_USE_BEDROCK: '0' }, { kind: 'credential' }],
  [
    { CLAUDE_CODE_USE_VERTEX: 'true', GOOGLE_APPLICATION_CREDENTIALS: '/keys/a.json' },
    { kind: 'cloud', files: ['/keys/a.json'] },
  ],
])('reads %j', (env, access) => {
  expect(findModelAccess(env)).toMatchObject(access);
});

test.each([
  [{ ANTHROPIC_API_KEY: ' ' }, 'Set ANTHROPIC_API_KEY'],
  [{ ANTHROPIC_API_KEY: 'half of\na key' }, 'ANTHROPIC_API_KEY holds a space'],
  [{ ANTHROPIC_CUSTOM_HEADERS: 'X-Team blue' }, 'one `Name: value` on each line'],
  [{ ANTHROPIC_BASE_URL: 'gateway.example.com' }, 'ANTHROPIC_BASE_URL must be'],
  [{ ANTHROPIC_BASE_URL: 'https://me:password@example.com' }, 'ANTHROPIC_BASE_URL must be'],
])('the agent does not start with %j', async (env, message) => {
  await expect(useAgent([], { env })).rejects.toThrow(message);
});

describe('on a cloud', () => {
  const NO_LOOKUPS = { AWS_EC2_METADATA_DISABLED: 'true', METADATA_SERVER_DETECTION: 'none' };

  test("the cap is Claude Code's own, and said to be soft", async () => {
    const { run, agent, model } = await useAgent(
      ({ turn }) => (turn === 0 ? done('First.') : using({ output_tokens: 6000 }, bash('true'))),
      {
        env: { ...NO_LOOKUPS, CLAUDE_CODE_USE_FOUNDRY: '1', ANTHROPIC_FOUNDRY_API_KEY: 'made-up' },
        envFor: (url) => ({ ANTHROPIC_FOUNDRY_BASE_URL: url }),
      },
    );
    const { session } = await run();
    expect(await run({ resume: session, usd: 0.1 })).toMatchObject({ end: 'spend' });
    expect(model.requests.map(({ headers }) => headers['x-api-key'])).toEqual(Array(3).fill('made-up'));
    expect(agent.spentUsd()).toBeCloseTo(model.billedUsd(), 9);
    expect(agent.notes).toEqual([expect.stringContaining('the spending cap is soft')]);
  });

  test.each([
    [
      'Amazon Bedrock',
      'ANTHROPIC_BEDROCK_BASE_URL',
      { CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION: 'us-east-1', AWS_BEARER_TOKEN_BEDROCK: 'made-up' },
      /invoke-with-response-stream Bearer made-up/,
    ],
    [
      'Google Vertex AI',
      'ANTHROPIC_VERTEX_BASE_URL',
      {
        CLAUDE_CODE_USE_VERTEX: '1',
        CLAUDE_CODE_SKIP_VERTEX_AUTH: '1',
        CLOUD_ML_REGION: 'global',
        ANTHROPIC_VERTEX_PROJECT_ID: 'demo',
      },
      /projects\/demo\/locations\/global\/.*streamRawPredict/,
    ],
  ])("%s's variables reach Claude Code", async (_, address, env, seen) => {
    const requests: string[] = [];
    const cloud = await listenOnLoopback(async ({ url, headers }, response) => {
      requests.push(`${url} ${headers.authorization}`);
      response.writeHead(404, { 'content-type': 'application/json' }).end('{"message":"No such model"}');
    });
    onTestFinished(cloud.close);
    const { run, agent } = await useAgent([], { env: { ...NO_LOOKUPS, ...env, [address]: cloud.url } });
    await expect(run()).rejects.toThrow('does not know the model');
    expect(requests).toContainEqual(expect.stringMatching(seen));
    expect(agent.spentUsd()).toBe(0);
  });
});
