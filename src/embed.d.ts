/** A file as self-contained text, for another process to run: `.ts` as ESM, `.cts` as CommonJS, the rest as it is. */
declare module '*?embed' {
  const text: string;
  export default text;
}
