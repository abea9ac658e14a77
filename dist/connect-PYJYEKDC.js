import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
import{a}from"./chunk-Z5YBWWXE.js";import"./chunk-FFNJXDTH.js";import"./chunk-E25FP6SR.js";import"./chunk-2J2C6GBV.js";import"./chunk-GZRZEFF6.js";export{a as connect};
