import { clip } from '../report/text.ts';

const BODY_CHARACTERS = 65_536;
const TITLE_CHARACTERS = 255;
const CHECK_BYTES = 65_535;
const NOTE = '\n\n(Cut to fit GitHub’s size limit.)';

export function truncateTitle(title: string): string {
  return clip(title, TITLE_CHARACTERS);
}

/** The Markdown of a comment, issue or pull request. */
export function truncateBody(body: string): string {
  return body.length <= BODY_CHARACTERS ? body : wholeLines(body.slice(0, BODY_CHARACTERS - NOTE.length));
}

/** The Markdown of a check, whose limit counts bytes. */
export function truncateSummary(summary: string): string {
  const bytes = Buffer.from(summary);
  if (bytes.length <= CHECK_BYTES) return summary;
  return wholeLines(bytes.toString('utf8', 0, CHECK_BYTES - Buffer.byteLength(NOTE)));
}

// Half a line could end inside a code span, and turn a quoted @mention into a real one.
function wholeLines(start: string): string {
  return start.slice(0, Math.max(0, start.lastIndexOf('\n'))) + NOTE;
}
