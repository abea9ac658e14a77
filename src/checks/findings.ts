// Finds the places that a check's output points at. A path counts only if the checkout has that file.
import { statSync } from 'node:fs';
import { join, posix } from 'node:path';

export interface Finding {
  /** From the repository's root. */
  file: string;
  line: number | null;
  message: string;
}

// `src/a.ts`, `src/a.ts:3:5` or `src/a.ts(3,5)`.
const PLACE = /(?<![\w@./-])([\w@./-]+\.\w+)(?:[:(](\d+)(?:[:,]\d+)?\)?)?/g;
// An indented `3:5` under a line that names the file.
const UNDER_HEADING = /^\s+(\d+):\d+\s+(.*)/;

export function findingsIn(output: string, root: string, dir: string): Finding[] {
  const fileAt = (path: string): string | undefined =>
    [posix.join(dir, path), posix.normalize(path)].find(
      (file) => !/^(\.\.|\/)|node_modules\//.test(file) && isFile(join(root, file)),
    );
  const findings: Finding[] = [];
  for (const text of output.split('\n')) {
    const [, line, message = ''] = UNDER_HEADING.exec(text) ?? [];
    const last = findings.at(-1);
    if (line && last) {
      if (last.line === null) findings.pop();
      findings.push({ file: last.file, line: Number(line), message });
      continue;
    }
    for (const [place, path = '', line] of text.matchAll(PLACE)) {
      const file = fileAt(path);
      if (!file) continue;
      findings.push({ file, line: line ? Number(line) : null, message: text.replace(place, '').trim() });
      break;
    }
  }
  return findings;
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
