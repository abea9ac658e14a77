import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
import{a}from"./chunk-JCTLMS3Y.js";import"./chunk-I2HW6AI3.js";import"./chunk-GDVOMY3E.js";import"./chunk-7LDUQNLF.js";import"./chunk-E25FP6SR.js";import"./chunk-NEUXPG4G.js";import"./chunk-GZRZEFF6.js";export{a as connect};
