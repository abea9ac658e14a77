// A stand-in for the Messages API on loopback. A script writes the replies; Claude Code, which reads them, is real.
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { quote } from 'shell-quote';

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cache_creation_input_tokens: number;
  cache_read_input_tokens: number;
}

interface Block {
  type: string;
  text?: string;
  content?: string | Block[];
  is_error?: boolean;
}

interface Body {
  model: string;
  max_tokens: number;
  stream?: boolean;
  system?: string | Block[];
  messages: { role: string; content: string | Block[] }[];
  tools?: { name: string; input_schema?: { properties?: object } }[];
  [field: string]: unknown;
}

export interface ModelRequest {
  role: 'fixer' | 'verifier';
  /** How many replies the conversation already holds. A retry repeats it; on resuming, Claude Code adds one of its own. */
  turn: number;
  /** Counts the fresh conversations of this role, from 0. */
  conversation: number;
  /** All that the user said in this conversation, tool results aside. */
  prompt: string;
  system: string;
  tools: string[];
  /** The results of the last reply's tool calls. */
  toolResults: { text: string; isError: boolean }[];
  url: string;
  body: Body;
  headers: IncomingHttpHeaders;
  /** Set once the request is answered with anything but an HTTP error. */
  billed?: Usage;
}

export interface Reply {
  text?: string;
  calls?: { name: string; input: object }[];
  /** Laid over the default: input by the request's size, output by the reply's. */
  usage?: Partial<Usage>;
  error?: { status: number; message: string; headers?: Record<string, string> };
  /** Never answers, stops in the middle of the stream, or drops the connection there. All three are billed. */
  fault?: 'silence' | 'stall' | 'drop';
  /** Ends a stream with an error event, after its opening and any content. A whole message gets a 529 instead. */
  overloaded?: boolean;
}

/** Returning nothing answers with a 400, so that a script that has run out fails at once. */
export type Script = (request: ModelRequest) => Reply | undefined | Promise<Reply | undefined>;

export const say = (text: string): Reply => ({ text });
export const call = (name: string, input: object): Reply => ({ calls: [{ name, input }] });
export const bash = (command: string) => call('Bash', { command });
export const done = (summary: string, extra = {}) => call('StructuredOutput', { status: 'done', summary, ...extra });
export const blocked = (summary: string) => call('StructuredOutput', { status: 'blocked', summary });
export const approve = (reason = 'The change fixes the cause.') => call('StructuredOutput', { advance: true, reason });
export const refuse = (reason: string) => call('StructuredOutput', { advance: false, reason });
export const hang = (fault: Reply['fault'] = 'silence'): Reply => ({ text: 'Let me think.', fault });
export const using = (usage: Partial<Usage>, reply: Reply): Reply => ({ ...reply, usage });
export const apiError = (status: number, message = `Scripted ${status}`, headers?: Record<string, string>): Reply => ({
  error: { status, message, headers },
});

/** Writes a file through Bash, relative to the agent's directory. */
export function write(path: string, content: string) {
  const [folder, file] = [dirname(path), path].map((each) => quote([each]));
  return bash(`mkdir -p -- ${folder} && echo ${Buffer.from(content).toString('base64')} | base64 -d > ${file}`);
}

/** Dollars for a million tokens. Kept apart from Leash's table, so that a bill checks the meter. */
const RATES = {
  haiku: { input: 0.1, output: 0.5, cacheRead: 0.01 },
  sonnet: { input: 2, output: 10, cacheRead: 0.1 },
  opus: { input: 4, output: 20, cacheRead: 0.2 },
};

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

/** `countTokens: false` plays a gateway that lacks that route. */
export async function startModel(script: Script, { countTokens = true } = {}) {
  const requests: ModelRequest[] = [];
  const sessions = { fixer: [] as unknown[], verifier: [] as unknown[] };

  async function answer(incoming: IncomingMessage, response: ServerResponse) {
    const { pathname } = new URL(incoming.url ?? '', 'http://model');
    const counting = countTokens && pathname.endsWith('/v1/messages/count_tokens');
    if (!counting && !pathname.endsWith('/v1/messages')) return sendError(response, 404, 'No such route');
    const body: Body = JSON.parse(await readText(incoming));
    if (counting) return sendJson(response, 200, { input_tokens: inputTokens(body) });

    const role = roleOf(body);
    const session = incoming.headers['x-claude-code-session-id'];
    if (!sessions[role].includes(session)) sessions[role].push(session);
    const request: ModelRequest = {
      ...readConversation(body),
      role,
      conversation: sessions[role].indexOf(session),
      url: incoming.url ?? '',
      headers: incoming.headers,
      body,
    };
    requests.push(request);

    const reply = await script(request);
    if (!reply) throw new Error(`no reply for turn ${request.turn} of ${role} conversation ${request.conversation}`);
    if (reply.error) return sendError(response, reply.error.status, reply.error.message, reply.error.headers);
    if (reply.overloaded && !body.stream) return sendError(response, 529, 'Overloaded');
    const message = compose(reply, body, requests.length);
    request.billed = message.usage;
    if (reply.fault === 'silence') return;
    if (body.stream) stream(response, message, reply);
    else if (reply.fault === 'drop') response.destroy();
    else if (!reply.fault) sendJson(response, 200, message);
  }

  const server = createServer((incoming, response) => {
    answer(incoming, response).catch((error) => sendError(response, 400, `Scripted model: ${error.message}`));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** Requests for a message, in order. Token counts are free and left out. */
    requests,
    billedUsd: () => requests.reduce((sum, request) => sum + usdOf(request), 0),
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

function usdOf({ body, billed }: ModelRequest) {
  if (!billed) return 0;
  const rate = Object.entries(RATES).find(([family]) => body.model.includes(family))?.[1] ?? RATES.opus;
  const input = (billed.input_tokens + 1.25 * billed.cache_creation_input_tokens) * rate.input;
  return (input + billed.cache_read_input_tokens * rate.cacheRead + billed.output_tokens * rate.output) / 1e6;
}

function roleOf({ tools = [] }: Body) {
  const fields = tools.find(({ name }) => name === 'StructuredOutput')?.input_schema?.properties ?? {};
  return 'advance' in fields ? 'verifier' : 'fixer';
}

function textOf(content: string | Block[] = '') {
  return typeof content === 'string' ? content : content.flatMap((block) => block.text ?? []).join('\n');
}

function readConversation({ messages, system, tools = [] }: Body) {
  const latest = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  return {
    turn: messages.filter(({ role }) => role === 'assistant').length,
    prompt: messages.flatMap(({ role, content }) => (role === 'assistant' ? [] : textOf(content))).join('\n'),
    system: textOf(system),
    tools: tools.map(({ name }) => name),
    toolResults: latest
      .flatMap(({ content }) => (typeof content === 'string' ? [] : content))
      .filter(({ type }) => type === 'tool_result')
      .map((result) => ({ text: textOf(result.content), isError: result.is_error === true })),
  };
}

const tokensIn = (value: unknown) => Math.ceil(Buffer.byteLength(JSON.stringify(value)) / 4);
const inputTokens = ({ system, messages, tools }: Body) => tokensIn([system, messages, tools]);

function compose({ text, calls = [], usage }: Reply, body: Body, serial: number) {
  const content = [
    ...(text === undefined ? [] : [{ type: 'text', text }]),
    ...calls.map((each, index) => ({ type: 'tool_use', id: `toolu_${serial}_${index}`, ...each })),
  ];
  const cached = (usage?.cache_creation_input_tokens ?? 0) + (usage?.cache_read_input_tokens ?? 0);
  const wanted = usage?.output_tokens ?? tokensIn(content);
  const cutShort = wanted > body.max_tokens;
  return {
    id: `msg_${serial}`,
    type: 'message',
    role: 'assistant',
    model: body.model,
    content: cutShort ? [{ type: 'text', text: 'This reply was cut' }] : content,
    stop_reason: cutShort ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn',
    stop_sequence: null,
    usage: {
      input_tokens: Math.max(0, inputTokens(body) - cached),
      cache_creation_input_tokens: 0,
      cache_read_input_tokens: 0,
      ...usage,
      output_tokens: Math.min(wanted, body.max_tokens),
    },
  };
}

/** As from the real API, the first event counts the input and only the last but one counts the output. */
function stream(response: ServerResponse, message: ReturnType<typeof compose>, { fault, overloaded }: Reply) {
  const { content, stop_reason, usage } = message;
  const event = (type: string, fields = {}) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
  const opening = { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } };
  const blocks = content.flatMap((block, index) => [
    event('content_block_start', {
      index,
      content_block: 'input' in block ? { ...block, input: {} } : { ...block, text: '' },
    }),
    event('content_block_delta', {
      index,
      delta:
        'input' in block
          ? { type: 'input_json_delta', partial_json: JSON.stringify(block.input) }
          : { type: 'text_delta', text: block.text },
    }),
    event('content_block_stop', { index }),
  ]);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.write([event('message_start', { message: opening }), ...blocks].join(''), () => {
    if (fault === 'drop') response.destroy();
  });
  if (fault) return;
  if (overloaded)
    return void response.end(event('error', { error: { type: ERROR_TYPES[529], message: 'Overloaded' } }));
  response.end(event('message_delta', { delta: { stop_reason, stop_sequence: null }, usage }) + event('message_stop'));
}

function sendError(response: ServerResponse, status: number, message: string, headers = {}) {
  sendJson(response, status, { type: 'error', error: { type: ERROR_TYPES[status] ?? 'api_error', message } }, headers);
}

function sendJson(response: ServerResponse, status: number, body: object, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}
