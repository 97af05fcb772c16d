// Copies an OpenAPI document with the default style of form arrays written out. Prism knows no
// default: it takes such a field for text, and then refuses it whatever was sent.
import { readFileSync, writeFileSync } from "node:fs";
import yaml from "js-yaml";

const [source, copy] = process.argv.slice(2);
const document = yaml.load(readFileSync(source, "utf8"), { schema: yaml.CORE_SCHEMA });
for (const operation of Object.values(document.paths).flatMap(Object.values)) {
  const form = operation.requestBody?.content?.["application/x-www-form-urlencoded"];
  for (const [name, field] of Object.entries(form?.schema?.properties ?? {})) {
    if (field.type === "array") (form.encoding ??= {})[name] ??= { style: "form", explode: true };
  }
}
writeFileSync(copy, JSON.stringify(document));
