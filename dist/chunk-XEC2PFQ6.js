import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
import{d as p,e as t}from"./chunk-SF5HEFBX.js";import{f as n}from"./chunk-HCYHI5EW.js";function e(r){return p(r.isTTY===!0&&!process.env.NO_COLOR&&process.env.TERM!=="dumb")}for(let r of[process.stdout,process.stderr])r.on("error",()=>{});var a={phase:r=>process.stderr.write(`${e(process.stderr)(`\u203A ${r}`,"bold")}
`),note:r=>process.stderr.write(`${e(process.stderr)(r.replace(/^/gm,"  "),"dim")}
`)};function f(r){process.stderr.write(`
${t(r,e(process.stderr))}

`)}function g({report:r,text:i},s){let o=r.outcome==="error"&&!s?process.stderr:process.stdout,c=i??(d=>t(r,d));return o.write(`${s?JSON.stringify(r,null,2):c(e(o))}
`),n(r)}export{a,f as b,g as c};
