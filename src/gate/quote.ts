import { hashOf } from '../system/hash.ts';

/**
 * Marks untrusted text as data in a prompt. The tag holds a hash of the text, so the text cannot contain its own
 * closing tag. Past `maxChars`, the middle is replaced with a note that says how much is missing.
 */
export function quoteAsData(label: string, text: string, maxChars: number = Number.POSITIVE_INFINITY): string {
  const body = shortened(text, maxChars).replaceAll('\0', '\u2400');
  const hash = hashOf(body, 16);
  const tag = `${label.replace(/[^\w-]+/g, '-')}-${hash}`;
  return `<${tag}>\n${body}\n</${tag}>`;
}

export function shortened(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const half = Math.floor(maxChars / 2);
  // A cut may split a surrogate pair, which the API rejects.
  const head = text.slice(0, half).replace(/\p{Surrogate}$/u, '');
  const tail = text.slice(text.length - half).replace(/^\p{Surrogate}/u, '');
  return `${head}\n[${text.length - head.length - tail.length} characters left out]\n${tail}`;
}
