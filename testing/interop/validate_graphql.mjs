// Judges generated requests with graphql-js: validate_graphql.mjs SCHEMA REQUESTS
import { readFileSync } from "node:fs";
import { buildClientSchema, buildSchema, getVariableValues, parse, validate } from "graphql";

const [source, requests] = process.argv.slice(2).map((path) => readFileSync(path, "utf8"));
const answer = source.trimStart().startsWith("{") && JSON.parse(source);
const schema = answer
  ? buildClientSchema(answer.data ?? answer, { assumeValid: true })
  : buildSchema(source, { assumeValid: true });
for (const { query, variables } of JSON.parse(requests)) {
  const document = parse(query);
  const declared = document.definitions[0].variableDefinitions ?? [];
  const errors = [...validate(schema, document), ...(getVariableValues(schema, declared, variables).errors ?? [])];
  console.log(errors.length ? `invalid: ${query.slice(0, 80)}: ${errors[0].message}` : "accepted");
}
