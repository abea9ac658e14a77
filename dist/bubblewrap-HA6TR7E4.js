import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
import{a,b,c,d}from"./chunk-WLSGPEHI.js";import"./chunk-DCOO44UZ.js";import"./chunk-GZRZEFF6.js";export{a as BASE_ARGUMENTS,d as locate,b as probeBubblewrap,c as setUpBubblewrap};
