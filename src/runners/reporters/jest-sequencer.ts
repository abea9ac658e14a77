// Picks the chosen files whatever the command names, and puts them in order.
import { inSelectedOrder, openChannel } from './channel.ts';

type JestFile = { path: string };

export default class Sequencer {
  shard = (files: JestFile[]): JestFile[] => files;
  sort = (files: JestFile[]): JestFile[] => inSelectedOrder(openChannel().selections, files, ({ path }) => path);
  cacheResults = (): void => {};
}
