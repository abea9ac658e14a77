import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
import{a,b,c}from"./chunk-F7BDAKOU.js";import"./chunk-DCOO44UZ.js";import"./chunk-GZRZEFF6.js";export{a as CONFINEMENT,b as probeBubblewrap,c as setUpBubblewrap};
