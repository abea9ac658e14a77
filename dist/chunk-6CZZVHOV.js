import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
function u(n){let e;return()=>(e??=n(),e)}function o(n,e,r){let t=n.get(e)??r();return n.set(e,t),t}function i(n){let e=new Map;return r=>o(e,r,()=>n(r))}export{u as a,o as b,i as c};
