import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
import{c as a,d as b}from"./chunk-KG3SIUDD.js";import"./chunk-XMRCFBP2.js";import"./chunk-DDR52VVY.js";import"./chunk-WLXMFMKJ.js";import"./chunk-WPWDY3RW.js";import"./chunk-T6G67K3P.js";import"./chunk-GZRZEFF6.js";export{a as decidesDependencies,b as identifyUpdate};
