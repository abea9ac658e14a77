import { stripVTControlCharacters } from 'node:util';

const MAX_CHARACTERS = 4000;
const MAX_FRAMES = 6;
const FRAME = /^\s+at \S/;
const FOREIGN_FRAME = /node_modules|\bnode:|<anonymous>\)$|at (org\.junit\.|java\.base\/)/;

/** Keeps both ends of a long text: the assertion comes first in some runners and last in others. */
function clip(text: string, limit: number = MAX_CHARACTERS): string {
  if (text.length <= limit) return text;
  const half = Math.floor(limit / 2) - 4;
  // Joining copies the pieces, where a slice alone would keep the whole text in memory.
  return [text.slice(0, half), '[...]', text.slice(-half)].join('\n');
}

/** Appends to a text and keeps its length bounded. It clips only now and then, so that appending a line is cheap. */
export function appendBounded(text: string | undefined, more: string): string {
  const longer = (text ?? '') + more;
  return longer.length > 4 * MAX_CHARACTERS ? clip(longer) : longer;
}

/** A failure as it is shown: without colours, with only the first stack frames of the project's own code. */
export function tidyMessage(text: string, limit: number = MAX_CHARACTERS): string {
  let frames = 0;
  const lines = stripVTControlCharacters(clip(text, 8 * MAX_CHARACTERS)).split(/\r?\n/);
  const kept = lines.filter((line) => !FRAME.test(line) || (!FOREIGN_FRAME.test(line) && ++frames <= MAX_FRAMES));
  return clip(kept.join('\n').trim(), limit);
}

/** The end of a runner's output. Other people's stack frames go first, since they could push the error out of it. */
export function endOfOutput(output: string, limit: number): string {
  const kept = output.split('\n').filter((line) => !(FRAME.test(line) && FOREIGN_FRAME.test(line)));
  return kept.join('\n').slice(-limit);
}
