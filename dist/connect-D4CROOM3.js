import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
import{a}from"./chunk-VG3ANN5M.js";import"./chunk-WBQCLJQ5.js";import"./chunk-QBM4VXBI.js";import"./chunk-7LDUQNLF.js";import"./chunk-BOHRVYGL.js";import"./chunk-E25FP6SR.js";import"./chunk-GZRZEFF6.js";export{a as connect};
