import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
import{a}from"./chunk-VMIHF5SR.js";import"./chunk-53BIEOYA.js";import"./chunk-E25FP6SR.js";import"./chunk-UK5S6HMJ.js";import"./chunk-6CZZVHOV.js";import"./chunk-BOHRVYGL.js";import"./chunk-GZRZEFF6.js";export{a as connect};
