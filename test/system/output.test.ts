import fc from 'fast-check';
import { expect, test } from 'vitest';
import { OutputBuffer } from '../../src/system/output.ts';

test('lines come out whole, however the two streams are cut and interleaved', () => {
  const chunk = fc.record({
    stream: fc.constantFrom('stdout', 'stderr' as const),
    text: fc.string({ unit: fc.constantFrom(...'ab \r\n税') }),
  });
  const property = fc.property(fc.array(chunk), (chunks) => {
    const lines = { stdout: [] as string[], stderr: [] as string[] };
    const output = new OutputBuffer((line, stream) => lines[stream].push(line));
    for (const { stream, text } of chunks) output.write(text, stream);
    for (const stream of ['stdout', 'stderr'] as const) output.write('last', stream);
    output.flush();
    for (const stream of ['stdout', 'stderr'] as const) {
      const written = chunks.filter((each) => each.stream === stream).map(({ text }) => text);
      expect(lines[stream]).toEqual(`${written.join('')}last`.split(/\r?\n/));
    }
  });
  fc.assert(property, { seed: 1 });
});
