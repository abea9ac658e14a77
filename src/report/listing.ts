// A table that can be shown in a terminal and in Markdown.

/** Plain text, a name to be shown exactly, or an address that Leash itself made. */
export type Cell = string | { exact: string } | { link: string };

export interface Listing {
  title: string;
  header: string[];
  rows: Cell[][];
}
