import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
function n(r){let e;return()=>(e??=r(),e)}export{n as a};
