// Picks the chosen files whatever the command names, and puts them in order.
import { inChosenOrder, openJob } from './job.ts';

type File = { path: string };

export default class Sequencer {
  shard = (files: File[]): File[] => files;
  sort = (files: File[]): File[] => inChosenOrder(openJob().choices, files, ({ path }) => path);
  cacheResults = (): void => {};
}
