import{createRequire as __require}from'node:module';const require=__require(import.meta.url);
import{createHash as t}from"node:crypto";function i(e,r){return t("sha256").update(e).digest("hex").slice(0,r)}export{i as a};
