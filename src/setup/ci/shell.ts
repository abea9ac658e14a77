// Splits a shell script into the statements that can be copied, or left out, one by one.
import { type AndOr, type Command, type PipelineNode, parse, type SyntaxNode } from 'unbash';

/** A program with its arguments. */
export interface Call {
  /** The `NAME=value` words before it, without quotes. */
  variables: string[];
  /** Without quotes. */
  words: string[];
  /** The same words, as they were typed. */
  typed: string[];
}

export interface Statement {
  text: string;
  /** The call, if the statement is just one, or a pipe that starts with one. */
  call: Call | null;
  /** Every call in it, however deep. */
  calls: Call[];
  /** The variables that it reads and does not set itself. */
  reads: string[];
  /** The files that it redirects output to. */
  writes: string[];
  /** False if it may need bash. */
  isPlain: boolean;
  inBackground: boolean;
}

const PLAIN =
  /^(Command|Pipeline|AndOr|Word|Literal|Glob|(Single|Double)Quoted|SimpleExpansion|Assignment|Redirect|FileDescriptor)$/;
/** Before `&&`, these are conditions. */
const CONDITIONS = /^(\[|test\b|command\b|which\b|!)/;

/** Null if the script is not valid. */
export function statementsOf(script: string): Statement[] | null {
  const { commands, errors = [] } = parse(script);
  if (errors.length > 0) return null;
  return commands.flatMap(({ command, background = false }) => {
    const isSequence =
      command.type === 'AndOr' &&
      !background &&
      !command.operators.includes('||') &&
      !command.commands.some(({ pos }) => CONDITIONS.test(script.slice(pos, pos + 10)));
    return (isSequence ? command.commands : [command]).map((part) => statementOf(part, script, background));
  });
}

function statementOf(node: PipelineNode | AndOr, script: string, inBackground: boolean): Statement {
  const nodes = nodesIn(node);
  const calls = nodes.flatMap((each) => (each.type === 'Command' ? callOf(each) : []));
  const first = node.type === 'Pipeline' ? node.commands[0] : node;
  const set = nodes.flatMap((each) =>
    each.type === 'For' ? each.name.value : each.type === 'Assignment' && first?.type !== 'Command' ? each.name : [],
  );
  const read = nodes.flatMap((each) => {
    if (each.type === 'SimpleExpansion') return each.text.slice(1);
    return each.type === 'ParameterExpansion' && each.operation?.type !== 'Default' ? each.parameter : [];
  });
  // The text of a here-document comes after the end of its command.
  const end = Math.max(node.end, ...nodes.map((each) => (each.type === 'HereDoc' && each.closing?.end) || 0));
  return {
    text: script.slice(node.pos, end),
    call: first?.type === 'Command' ? callOf(first) : null,
    calls,
    reads: read.filter((name) => !set.includes(name)),
    writes: nodes.flatMap(
      (each) => (each.type === 'Redirect' && /^&?>[>|]?$/.test(each.operator) && each.target?.value) || [],
    ),
    isPlain:
      nodes.every((each) => PLAIN.test(each.type) && !(each.type === 'Redirect' && each.operator.startsWith('&'))) &&
      !calls.some(({ words }) => words[0] === 'source'),
    inBackground,
  };
}

function callOf({ prefix, name, suffix }: Command): Call {
  const words = [...(name ? [name] : []), ...suffix].filter(
    (each) => each.type === 'Word' || each.type === 'Assignment',
  );
  const unquoted = (word: (typeof words)[number]): string =>
    word.type === 'Word' ? word.value : `${word.name}=${word.value.type === 'Word' ? word.value.value : '$()'}`;
  return {
    variables: prefix.filter((each) => each.type === 'Assignment').map(unquoted),
    words: words.map(unquoted),
    typed: words.map(({ text }) => text),
  };
}

/** The parser has no visitor, but serialising its tree passes every node. */
function nodesIn(tree: SyntaxNode): SyntaxNode[] {
  const nodes: SyntaxNode[] = [];
  JSON.stringify(tree, (_key, value) => {
    if (value?.type) nodes.push(value);
    return value;
  });
  return nodes;
}
