import type * as z from 'zod';
import { parseJson } from '../../system/json.ts';

/** For output that mixes lines of JSON with anything else. Undefined if the line is not of this shape. */
export function parseLine<Shape extends z.ZodType>(shape: Shape, line: string): z.output<Shape> | undefined {
  return line.startsWith('{') ? shape.safeParse(parseJson(line)).data : undefined;
}
