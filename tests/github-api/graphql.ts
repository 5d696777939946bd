// Checks GraphQL operations, their variables and their replies against GitHub's schema.

import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import {
  type DocumentNode,
  type GraphQLFieldResolver,
  type IntrospectionQuery,
  NoDeprecatedCustomRule,
  buildClientSchema,
  executeSync,
  getNamedType,
  getOperationAST,
  getVariableValues,
  parse,
  specifiedRules,
  validate,
} from "graphql";
import type { Exchange } from "./exchange.js";

const file = new URL("../node_modules/@octokit/graphql-schema/schema.json", import.meta.url);
const schema = buildClientSchema(JSON.parse(readFileSync(file, "utf8")) as IntrospectionQuery, {
  assumeValid: true,
});

/** GitHub's own scalars, which are all strings on the wire. */
const SCALARS: Record<string, RegExp | undefined> = {
  BigInt: /^\d+$/,
  DateTime: /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/,
  GitObjectID: /^[0-9a-f]{40}$/,
  URI: /^https?:\/\//,
};

const documents = new Map<string, { document: DocumentNode; problems: string[] }>();

/** Parses a document, and lists what the schema lacks or has deprecated. */
export function checkDocument(text: string): { document: DocumentNode; problems: string[] } {
  const known = documents.get(text);
  if (known) return known;
  const document = parse(text);
  const errors = validate(schema, document, [...specifiedRules, NoDeprecatedCustomRule]);
  const checked = { document, problems: errors.map((error) => error.message) };
  documents.set(text, checked);
  return checked;
}

const replay: GraphQLFieldResolver<Record<string, unknown>, unknown> = (object, _a, _c, info) => {
  const value = object[info.path.key];
  const scalar = getNamedType(info.returnType).name;
  const pattern = SCALARS[scalar];
  if (pattern && value !== null && !(typeof value === "string" && pattern.test(value))) {
    throw new Error(`${info.fieldName} is no ${scalar}`);
  }
  return value;
};

export function graphqlCheck({ request, reply }: Exchange): string[] {
  const { query, variables } = request as { query: string; variables: Record<string, unknown> };
  const { document, problems } = checkDocument(query);
  if (problems.length > 0) return problems;
  const declared = getOperationAST(document)?.variableDefinitions ?? [];
  const refused = getVariableValues(schema, declared, variables).errors;
  if (refused) return refused.map((error) => error.message);

  const { data, errors } = reply as { data?: unknown; errors?: unknown };
  if (errors !== undefined || data === undefined) return [];
  // Executing the operation over the reply gives the reply back only if it has the right shape.
  const result = executeSync({
    schema,
    document,
    rootValue: data,
    variableValues: variables,
    fieldResolver: replay,
  });
  if (result.errors) return result.errors.map((error) => `reply: ${error.message}`);
  const same = isDeepStrictEqual(JSON.parse(JSON.stringify(result.data)), data);
  return same ? [] : ["reply: its fields or their types are not those of the operation"];
}
