import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
function i(e,r){let n=e.failed+r.failed,t=0;for(let u=e.failed;u<=n;u++)t+=f(e.runs,u)*f(r.runs,n-u);return t/f(e.runs+r.runs,n)}function f(e,r){if(r>e)return 0;let n=1;for(let t=1;t<=r;t++)n=n*(e-r+t)/t;return n}export{i as a};
