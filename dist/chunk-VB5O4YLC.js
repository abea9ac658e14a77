import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
import{b as u,c as o}from"./chunk-MXQMQWXO.js";import{n as p}from"./chunk-34CHMQ7B.js";function n(t,{env:r}){return u(t.isTTY===!0&&!r.NO_COLOR&&r.TERM!=="dumb")}function c(t){let r=n(t.stderr,t);return{phase:e=>t.stderr.write(`${r(`\u203A ${e}`,"bold")}
`),note:e=>t.stderr.write(`${r(e.replace(/^/gm,"  "),"dim")}
`)}}function g(t,r){t.stderr.write(`
${o(r,n(t.stderr,t))}

`)}function O(t,{report:r,text:e},i){let s=r.outcome==="error"&&!i?t.stderr:t.stdout,a=e??(m=>o(r,m));return s.write(`${i?JSON.stringify(r,null,2):a(n(s,t))}
`),p(r)}export{c as a,g as b,O as c};
