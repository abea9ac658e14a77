// Programs that only start another: `npx`, `cross-env`, `uv run`, coverage tools and the like.
import type { Call } from './shell.ts';

/** Each matches the start of a call, up to the program that it starts. */
const WRAPPERS = [
  /^(env|cross-env|time|exec|nice|nohup|xargs|timeout \d\S*) (?!-)/,
  /^(npx|bunx|npm exec|pnpm exec|yarn exec)( --(no-install|no|yes)| -y)*( --)? (?!-)/,
  /^corepack (?=yarn|pnpm)/,
  /^(c8|nyc|xvfb-run)( \S+)*? (?=(npm|pnpm|yarn|npx|node|tsx|\S*mocha|jest|vitest|ava|pytest|python3?)( |$))/,
  /^(uv|poetry|pipenv|pdm) run( \S+)*? (?=(python3?|pytest|coverage|tox|nox|make|mypy|ruff|black|isort|flake8|pyright|pylint|pre-commit|bash|sh)( |$))/,
  /^(python3? -m )?coverage run( \S+)*? -m /,
  /^python[\d.]*( -[Iu])* -m (?=pip|tox|nox|mypy|ruff|flake8|black|isort)/,
  /^uvx (?=(ruff|black|mypy|isort|pre-commit) )/,
];
const VARIABLE = /^[A-Za-z_]\w*=/;

/** The call that does the work. */
export function unwrap(call: Call): Call {
  const { variables, words, typed } = call;
  const rest = (count: number, more: string[] = []): Call =>
    unwrap({ variables: [...variables, ...more], words: words.slice(count), typed: typed.slice(count) });
  if (VARIABLE.test(words[0] ?? '')) return rest(1, words.slice(0, 1));
  const line = words.map((word) => word.replaceAll(/\s|^$/g, '_')).join(' ');
  const wrapper = WRAPPERS.map((pattern) => pattern.exec(line)?.[0]).find(Boolean);
  if (wrapper === undefined) return call;
  const inner = rest(wrapper.trim().split(' ').length);
  // Like `python -m`, coverage puts the current folder on the import path.
  if (!wrapper.includes('coverage run')) return inner;
  return { ...inner, words: ['python', '-m', ...inner.words], typed: ['python', '-m', ...inner.typed] };
}

/** Leash brings its own virtual environment, and many machines know Python only as `python3`. */
export function withoutCiPython(line: string): string {
  return line.replace(/^(\S*venv\/bin\/|(uv|poetry|pipenv|pdm) run (?!-))/, '').replace(/^python[\d.]* /, 'python3 ');
}

export function lineOf({ words }: Call): string {
  return words.join(' ');
}
