import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
import{a,b}from"./chunk-DLEM773S.js";import"./chunk-E25FP6SR.js";import"./chunk-GZRZEFF6.js";export{a as context,b as getOctokit};
