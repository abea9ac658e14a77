import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
import{c as a,d as b}from"./chunk-LBZASROB.js";import"./chunk-S6RN2ADP.js";import"./chunk-DDR52VVY.js";import"./chunk-T6G67K3P.js";import"./chunk-GZRZEFF6.js";export{a as decidesDependencies,b as identifyUpdate};
