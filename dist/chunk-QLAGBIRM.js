import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
var r="until";function s(t,e=[]){return{refusal:t,failing:e,fixed:[],after:null,results:"",caveats:[],overfitWarnings:[]}}export{r as a,s as b};
