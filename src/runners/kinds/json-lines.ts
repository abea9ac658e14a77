import type * as z from 'zod';

/** For output that mixes lines of JSON with anything else. Undefined if the line is not of this shape. */
export function parseLine<Shape extends z.ZodType>(shape: Shape, line: string): z.output<Shape> | undefined {
  if (!line.startsWith('{')) return undefined;
  try {
    return shape.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}
