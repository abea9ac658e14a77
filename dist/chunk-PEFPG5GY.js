import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
import{c as u,d as o}from"./chunk-KEJZRQXB.js";import{z as p}from"./chunk-MU44CNFW.js";function n(t,{env:r}){return u(t.isTTY===!0&&!r.NO_COLOR&&r.TERM!=="dumb")}function g(t){let r=n(t.stderr,t);return{phase:e=>t.stderr.write(`${r(`\u203A ${e}`,"bold")}
`),note:e=>t.stderr.write(`${r(e.replace(/^/gm,"  "),"dim")}
`)}}function O(t,r){t.stderr.write(`
${o(r,n(t.stderr,t))}

`)}function R(t,{report:r,json:e,text:a},i){let s=r.outcome==="error"&&!i?t.stderr:t.stdout,m=a??(d=>o(r,d));return s.write(`${i?JSON.stringify({...r,...e},null,2):m(n(s,t))}
`),p(r)}export{g as a,O as b,R as c};
