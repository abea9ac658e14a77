import { stripVTControlCharacters } from 'node:util';
import type { CommandSpec } from './workspace.ts';

type Stream = 'stdout' | 'stderr';

const TAIL_CHARS = 64 * 1024;
// One line of Claude Code's stream can hold a whole file or image.
const LINE_CHARS = 16 * 1024 * 1024;

/** A command's output in bounded memory: its end is kept, and a line past the limit loses its remainder. */
export class OutputBuffer {
  private text = '';
  private readonly partial: Record<Stream, string> = { stdout: '', stderr: '' };

  constructor(private readonly onLine: CommandSpec['onLine']) {}

  /** Colours are removed here. Asking programs not to print them would change how those programs behave. */
  get tail(): string {
    return stripVTControlCharacters(this.text.slice(-TAIL_CHARS));
  }

  write(chunk: string, stream: Stream): void {
    this.text += chunk;
    if (this.text.length > 2 * TAIL_CHARS) this.text = this.text.slice(-TAIL_CHARS);
    if (!this.onLine) return;
    for (const [index, piece] of chunk.split('\n').entries()) {
      if (index > 0) this.emit(stream);
      this.partial[stream] += piece.slice(0, LINE_CHARS - this.partial[stream].length);
    }
  }

  /** Emits the last lines that have no newline. */
  flush(): void {
    for (const stream of ['stdout', 'stderr'] as const) if (this.partial[stream]) this.emit(stream);
  }

  private emit(stream: Stream): void {
    const line = this.partial[stream];
    this.partial[stream] = '';
    this.onLine?.(line.endsWith('\r') ? line.slice(0, -1) : line, stream);
  }
}
