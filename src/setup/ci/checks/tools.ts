// The checking tools whose options Leash knows: how to tell a call that rewrites files, and how to turn one into the other.
import type { Call } from '../shell.ts';
import { unwrap, withoutCiPython } from '../wrappers.ts';

export interface Tool {
  /** What a check that calls it is named. */
  name: string;
  call: RegExp;
  /** Whether this call changes files, and so passes on code that is wrong. */
  rewrites?: RegExp;
  /** From any call of the tool, the one that only checks. */
  check?(line: string): string;
  /** From any call of the tool, the one that repairs. */
  fix?(line: string): string;
  /** It reads only the text of the source, so it needs no build before it. */
  isFormatter?: boolean;
}

const FIX = / --fix(-only)?(?= |$)/;
const WRITE = / (--(write|fix|apply|apply-unsafe|unsafe)|-w)(?= |$)/;
const CHECK = / (--(check|check-only|diff|list-different)|-[cl])(?= |$)/;
const NO_CHECK = /^(?!.* (--(check|check-only|diff)|-c)( |$))/;

const without = (line: string, ...options: RegExp[]): string =>
  options.reduce((rest, option) => rest.replace(new RegExp(option, 'g'), ''), line);
/** Options go before the operands, and after the subcommand if there is one. */
const withOption = (line: string, option: string): string =>
  line.replace(/^\S+( (check|format|lint)\b)?/, `$& ${option}`);

function linter(name: string, call: RegExp): Tool {
  const check = (line: string): string => without(line, FIX);
  return {
    name,
    call,
    rewrites: FIX,
    check,
    fix: (line) => withOption(without(line, FIX, / --(no-fix|diff)\b/), '--fix'),
  };
}

/** One that writes unless it is told to check. */
function formatter(name: string, call: RegExp): Tool {
  const fix = (line: string): string => without(line, / --(check-only|check|diff)\b/, / -c(?= |$)/);
  return { name, call, rewrites: NO_CHECK, check: (line) => withOption(fix(line), '--check'), fix, isFormatter: true };
}

/** gofmt lists what is wrong and still exits with 0, and projects wrap it in many ways to make it fail. */
function gofmt(line: string, option: string): string {
  const [program = '', ...args] = line.split(' ');
  const operands = /[$`{]/.test(line) || program === 'go' ? [] : args.filter((word) => !word.startsWith('-'));
  return ['gofmt', ...args.filter((word) => word === '-s'), option, operands.join(' ') || '.'].join(' ');
}

export const GOFMT: Tool = {
  name: 'gofmt',
  call: /^(gofmt|go fmt)( |$)/,
  rewrites: /^go fmt| -w( |$)/,
  check: (line) => `files=$(${gofmt(line, '-l')}) && echo "$files" && test -z "$files"`,
  fix: (line) => gofmt(line, '-w'),
  isFormatter: true,
};

const cargoFmt = (line: string): string => without(line, / --check\b/, / --$/);

const TOOLS: Tool[] = [
  linter('eslint', /^eslint( |$)/),
  linter('xo', /^xo( |$)/),
  linter('standard', /^(semi|ts-)?standard( |$)/),
  linter('oxlint', /^oxlint( |$)/),
  linter('stylelint', /^stylelint /),
  {
    name: 'biome',
    call: /^biome (ci|check|lint|format)( |$)/,
    rewrites: WRITE,
    check: (line) => without(line, WRITE),
    fix: (line) => withOption(without(line, WRITE).replace(/^biome ci/, 'biome check'), '--write'),
  },
  {
    name: 'prettier',
    call: /^prettier /,
    // With neither option it prints the formatted text, which cannot fail either.
    rewrites: new RegExp(`${WRITE.source}|^(?!.*${CHECK.source})`),
    check: (line) => withOption(without(line, WRITE, CHECK), '--check'),
    fix: (line) => withOption(without(line, WRITE, CHECK), '--write'),
    isFormatter: true,
  },
  { name: 'tsc', call: /^(vue-tsc|tsc|tsgo)( |$)/ },
  formatter('ruff-format', /^ruff format( |$)/),
  linter('ruff', /^ruff( |$)/),
  formatter('black', /^black /),
  formatter('isort', /^isort /),
  { name: 'mypy', call: /^mypy( |$)/ },
  { name: 'go-vet', call: /^go vet( |$)/ },
  GOFMT,
  {
    name: 'cargo-fmt',
    call: /^cargo (\+\S+ )?fmt( |$)/,
    rewrites: NO_CHECK,
    check: (line) => cargoFmt(line).replace(' fmt', '$& --check'),
    fix: cargoFmt,
    isFormatter: true,
  },
  { name: 'clippy', call: /^cargo (\+\S+ )?clippy( |$)/, rewrites: FIX, check: (line) => without(line, FIX) },
];

/** The call as it runs where the project's own programs are on the PATH. */
export function plainLine(call: Call): string {
  const line = withoutCiPython(unwrap(call).typed.join(' ')).replace(/^\S*node_modules\/\.bin\//, '');
  const launched = line.replace(/^(pnpm|yarn|bun)( run)? /, '');
  return TOOLS.some((tool) => tool.call.test(launched)) ? launched : line;
}

export function toolOf(call: Call): Tool | undefined {
  const line = plainLine(call);
  return / (--version|-v|--help)$/.test(line) && line.split(' ').length === 2
    ? undefined
    : TOOLS.find((tool) => tool.call.test(line));
}

export function rewrites(call: Call): boolean {
  return toolOf(call)?.rewrites?.test(plainLine(call)) ?? / --(fix|write)( |$)/.test(plainLine(call));
}
