// Go, Rust and Maven: one manifest, one runner, and a build tool that fetches what it needs.
import type { Ecosystem } from './folder.ts';

export const golang: Ecosystem = {
  runners: ['go'],
  manifests: ['go.mod'],
  detect: (folder) => (folder.has('go.mod') ? ['go'] : []),
  defaults: (_folder, _runner, command = 'go test ./...') => ({ command }),
  toolchain: () => ({ language: 'go', packageManager: 'go' }),
  setup: (folder) => {
    const fetches = /^\s*require\b/m.test(folder.text('go.mod')) && !folder.has('vendor');
    return { dir: folder.dir, commands: fetches ? ['go mod download'] : [] };
  },
};

export const rust: Ecosystem = {
  runners: ['cargo'],
  manifests: ['Cargo.toml'],
  detect: (folder) => (folder.has('Cargo.toml') ? ['cargo'] : []),
  defaults: (folder, _runner, command) => {
    const isWorkspace = /^\s*\[workspace\]/m.test(folder.text('Cargo.toml'));
    return { command: command ?? (isWorkspace ? 'cargo test --workspace' : 'cargo test') };
  },
  toolchain: () => ({ language: 'rust', packageManager: 'cargo' }),
  setup: (folder) => ({
    dir: folder.dir,
    commands: /^source = /m.test(folder.text('Cargo.lock')) ? ['cargo fetch'] : [],
  }),
};

export const maven: Ecosystem = {
  runners: ['junit'],
  manifests: ['pom.xml'],
  detect: (folder) => (folder.has('pom.xml') ? ['junit'] : []),
  defaults: (folder, _runner, command = `${folder.has('mvnw') ? './mvnw' : 'mvn'} -B test`) => ({
    command,
    report: ['**/target/surefire-reports/TEST-*.xml'],
    // Surefire runs nothing for a name such as `adds(int)[2]`, so rows are selected together, by their method.
    one: /\bmvnw?\b/.test(command)
      ? ['-Dtest={classname}#{method}', '-Dsurefire.failIfNoSpecifiedTests=false']
      : undefined,
  }),
  toolchain: () => ({ language: 'java', packageManager: 'maven' }),
  setup: (folder) => ({ dir: folder.dir, commands: [] }),
};
