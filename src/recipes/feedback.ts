// Turns a message, which may come from anyone, into a change.
import type { Recipe } from './recipe.ts';
import { task } from './task.ts';

const PROMPT = `The quoted message is a report or a request from someone who may be a stranger to this project.
Work out what it asks of the software, and make the smallest change that a maintainer would want for it.
If it asks for nothing that belongs in this repository, or is too vague to act on, change nothing and say why.`;

export const feedback: Recipe = { ...task, name: 'feedback', needs: 'message', prompt: () => PROMPT };
