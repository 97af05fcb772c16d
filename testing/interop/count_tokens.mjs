// Prints how many tokens standard input has in OpenAI's o200k_base.
import fs from "node:fs";
import { getEncoding } from "js-tiktoken";

console.log(getEncoding("o200k_base").encode(fs.readFileSync(0, "utf8")).length);
