import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
function r(n){try{return JSON.parse(n)}catch{return}}export{r as a};
