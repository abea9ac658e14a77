// The message for a runner that stopped before it ran a test. Its own error comes first, because that is what to fix.
import { stripVTControlCharacters } from 'node:util';
import { tidyMessage } from './message.ts';

/** A line that states an error, as in `TypeError: …`, `Error [CODE]: …`, `error TS2304: …` or `ERROR: …`. */
const ERROR_LINE =
  /^(?!\s+at |\s*(?:throw|raise) |\s*>? *\d+ \|).{0,200}?(?:error|exception)(?: ?\[\w+\]| [A-Z]+\d+)?:/im;
const CHARACTERS_BEFORE = 600;

export function statesAnError(output: string): boolean {
  return ERROR_LINE.test(stripVTControlCharacters(output));
}

/** The output from its first error on, then `summary`, then the end of what the runner printed before that error. */
export function startupFailure(output: string, summary: string): string {
  const text = stripVTControlCharacters(output);
  const at = Math.max(0, text.search(ERROR_LINE));
  const before = tidyMessage(text.slice(0, at)).slice(-CHARACTERS_BEFORE);
  const error = tidyMessage(text.slice(at), 2000);
  return [error, summary, before && `Before the error, it printed:\n${before}`].filter(Boolean).join('\n');
}
