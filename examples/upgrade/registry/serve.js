// An npm registry on loopback with the two versions of @example/money. It prints its address.
import { execFileSync } from 'node:child_process';
import { createServer } from 'node:http';

const name = '@example/money';
const VERSIONS = ['1.0.0', '2.0.0'];

const server = createServer(({ url, headers }, response) => {
  const pathOf = (version) => `/${name}/-/money-${version}.tgz`;
  const wanted = VERSIONS.find((version) => url === pathOf(version));
  if (wanted) return response.end(execFileSync('tar', ['-czf', '-', `money-${wanted}`], { cwd: import.meta.dirname }));
  if (decodeURIComponent(url) !== `/${name}`) return response.writeHead(404).end();

  const release = (version) => ({ name, version, dist: { tarball: `http://${headers.host}${pathOf(version)}` } });
  const versions = Object.fromEntries(VERSIONS.map((version) => [version, release(version)]));
  response.end(JSON.stringify({ name, versions, 'dist-tags': { latest: VERSIONS.at(-1) } }));
});
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
