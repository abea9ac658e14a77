import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
function o(r){let e;return()=>(e??=r(),e)}function u(r,e,n){let t=r.get(e)??n();return r.set(e,t),t}export{o as a,u as b};
