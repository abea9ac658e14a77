// Frontmatter is split by lines, not parsed: Claude Code accepts much that is not YAML, such as `argument-hint: [a] [b]`.

/** Keys that only describe. Others run hooks, grant tools, start servers or subagents, or change the model. */
const SAFE_KEYS = /^(name|description|when_to_use|argument-hint|arguments|disable-model-invocation)\s*:/;

const START_OF_KEY = /^(?=[^\s-])/m;

/** Each entry is a top-level key with the lines that belong to it. */
export function readFrontmatter(content: Uint8Array): { entries: string[]; body: string } {
  const text = new TextDecoder().decode(content).replaceAll('\r\n', '\n');
  // Sticky, so that it matches only at the very start. A shared sticky pattern would remember its last position.
  const [whole = '', block = ''] = /^\s*---[ \t]*\n(.*?)^---[ \t]*$\n?/msy.exec(text) ?? [];
  return { entries: block.split(START_OF_KEY), body: text.slice(whole.length) };
}

/** Keeps only the safe keys. The result always has frontmatter, so that no later block is mistaken for it. */
export function stripUnsafeFrontmatter(content: Uint8Array): string {
  const { entries, body } = readFrontmatter(content);
  return `---\n${entries.filter((entry) => SAFE_KEYS.test(entry)).join('')}\n---\n${body}`;
}
