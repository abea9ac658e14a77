// Picks the chosen files whatever the command names, and puts them in order.
import channel = require('./channel.ts');

type JestFile = { path: string };

class Sequencer {
  shard = (files: JestFile[]): JestFile[] => files;
  sort = (files: JestFile[]): JestFile[] =>
    channel.inSelectedOrder(channel.openChannel().selections, files, ({ path }) => path);
  cacheResults = (): void => {};
}

export = Sequencer;
