// Copies an OpenAPI document into a form that Prism reads rightly: SOURCE COPY [PATH-PATTERN].
import { readFileSync, writeFileSync } from "node:fs";
import yaml from "js-yaml";

const [source, copy, pattern = ""] = process.argv.slice(2);
const document = yaml.load(readFileSync(source, "utf8"), { schema: yaml.CORE_SCHEMA });
document.paths = Object.fromEntries(Object.entries(document.paths).filter(([path]) => path.match(pattern)));
for (const { requestBody } of Object.values(document.paths).flatMap(Object.values)) {
  const content = requestBody?.content ?? {};
  // It knows no default style: it takes a form's array for text, and refuses it whatever was sent.
  const form = content["application/x-www-form-urlencoded"];
  for (const [name, field] of Object.entries(form?.schema?.properties ?? {})) {
    if (field.type === "array") (form.encoding ??= {})[name] ??= { style: "form", explode: true };
  }
  // Gmail's document lists the media types of an upload for what is a JSON body.
  if (content["message/rfc822"]) requestBody.content = { "application/json": content["message/rfc822"] };
}
// Gmail's document says in words that this `byte` field is in the URL-safe alphabet.
const raw = document.components?.schemas?.Message?.properties?.raw;
if (raw?.description.includes("base64url")) Object.assign(raw, { format: undefined, pattern: "^[\\w-]*=*$" });
// Drive's says in words that `alt=media` gives a file's content.
if (document.paths["/files/{fileId}"]) document.components.parameters.alt.schema.enum.push("media");
// It would fetch the remote references in examples, and refuses `nullable` without a type.
const text = JSON.stringify(document, function (name, value) {
  const isRemote = name === "$ref" && typeof value === "string" && !value.startsWith("#");
  return isRemote || (name === "nullable" && value === true && !this.type) ? undefined : value;
});
writeFileSync(copy, text);
