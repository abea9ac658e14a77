import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
import{f as s,g as o,i as l,k as c}from"./chunk-HFAA2XB6.js";function g(t,n){let r=(t.match(/`+/g)??[]).reduce((e,i)=>Math.max(e,i.length),0);return"`".repeat(Math.max(n,r+1))}function f(t,n=200){let r=o(l(t),n)||" ",e=g(r,1);return e.length===1?`\`${r}\``:`${e} ${r} ${e}`}function $(t,n=1500){let r=s(l(t).trim(),n),e=g(r,3);return`${e}text
${r}
${e}`}function m(t,n=1500){let r=e=>c(e).replaceAll("&","&amp;").replaceAll("<","&lt;").replaceAll(">","&gt;").replace(/[\\`*[\]~$]|(?<![a-zA-Z\d])_|_(?![a-zA-Z\d])|^[-+#=]|(?<=^\d+)[.)]/g,"\\$&");return o(t,n).split(/((?<!`)`[^`]+`(?!`))/).map((e,i)=>i%2===1?f(e.slice(1,-1),n):r(e)).join("")}function x(t,n,r=30){if(n.length===0)return"";let e=u=>`| ${u.map(p=>p.replace(/(\\*)\|/g,"$1$1\\|")).join(" | ")} |`,i=[t,t.map(()=>"---"),...n.slice(0,r)].map(e).join(`
`);return n.length>r?`${i}

\u2026and ${n.length-r} more.`:i}function h(t){return t.map(n=>`- ${n}`).join(`
`)}function a(...t){return t.filter(Boolean).join(`

`)}function y(t,n){return n&&a(`### ${t}`,n)}function j(t,n){return n&&a(`<details><summary>${t}</summary>`,n,"</details>")}export{f as a,$ as b,m as c,x as d,h as e,a as f,y as g,j as h};
