// Checks REST exchanges against one of GitHub's OpenAPI descriptions.
//
// Requests are checked in full. A reply may omit fields, because the fake sends few beyond those
// that rallygate reads. Neither may hold a field that the description lacks.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Ajv, type SchemaObject, type ValidateFunction } from "ajv";
import type { Check, Exchange } from "./exchange.js";

interface Body {
  content?: Record<string, { schema: SchemaObject } | undefined>;
}
interface Parameter {
  name: string;
  in: string;
  schema: SchemaObject;
}
interface Operation {
  parameters?: Parameter[];
  requestBody?: Body;
  responses: Record<string, Body | undefined>;
}
interface Description {
  paths: Record<string, Record<string, Operation | undefined>>;
}

/** Any route may refuse in these ways, though few list them. */
const COMMON_REFUSALS = [401, 403, 404, 422, 429];

export function restCheck(product: string): Check {
  const file = createRequire(import.meta.url).resolve(`@octokit/openapi/generated/${product}.json`);
  const description = JSON.parse(readFileSync(file, "utf8")) as Description;
  const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false });
  const compiled = new Map<SchemaObject, ValidateFunction>();
  // Of two routes that match, the one with fewer parameters is meant.
  const routes = Object.keys(description.paths)
    .map((route) => ({ route, pattern: routePattern(route) }))
    .sort((a, b) => a.route.split("{").length - b.route.split("{").length);

  function follow<T extends object>(node: T): T {
    if (!("$ref" in node)) return node;
    const steps = String(node.$ref).split("/").slice(1);
    const step = (at: unknown, key: string): unknown => (at as Record<string, unknown>)[key];
    return follow(steps.reduce<unknown>(step, description) as T);
  }

  /** One object for an `allOf` of objects, whose parts would each refuse the others' fields. */
  function joined(source: SchemaObject): SchemaObject {
    const { allOf, ...rest } = source;
    const parts: SchemaObject[] = (allOf ?? []).map(follow);
    if (parts.length < 2 || !parts.every((part) => part.properties)) return source;
    const properties = Object.assign({}, ...parts.map((part) => part.properties));
    const required = parts.flatMap((part) => part.required ?? []);
    return { ...rest, type: "object", properties, required };
  }

  /** The same schema in plain JSON Schema, closed to unknown fields. */
  function tighten(source: SchemaObject, partial: boolean): SchemaObject {
    const { nullable, required, ...schema } = joined(follow(source));
    const inner = (child: SchemaObject): SchemaObject => tighten(child, partial);
    if (required && !partial) schema.required = required;
    if (schema.items) schema.items = inner(schema.items);
    if (schema.properties) {
      const fields = Object.entries<SchemaObject>(schema.properties);
      schema.properties = Object.fromEntries(fields.map(([name, field]) => [name, inner(field)]));
      schema.additionalProperties ??= false;
    }
    for (const choice of ["oneOf", "anyOf", "allOf"]) {
      schema[choice] &&= schema[choice].map(inner);
    }
    return nullable ? { anyOf: [{ type: "null" }, schema] } : schema;
  }

  function violations(what: string, schema: SchemaObject, value: unknown): string[] {
    const validate = compiled.get(schema) ?? ajv.compile(tighten(schema, what === "reply"));
    compiled.set(schema, validate);
    if (validate(value)) return [];
    const errors = validate.errors ?? [];
    return errors.map((e) => `${what}${e.instancePath} ${e.message} ${JSON.stringify(e.params)}`);
  }

  function json(body: Body | undefined): SchemaObject | undefined {
    return body && follow(body).content?.["application/json"]?.schema;
  }

  function request(operation: Operation, exchange: Exchange, inPath: [string, string][]): string[] {
    const declared = (operation.parameters ?? []).map(follow);
    const given = [...inPath, ...new URLSearchParams(exchange.query)];
    const problems = given.flatMap(([name, text]) => {
      const schema = declared.find((parameter) => parameter.name === name)?.schema;
      if (!schema) return [`unknown parameter ${name}`];
      return violations(name, schema, follow(schema).type === "integer" ? Number(text) : text);
    });
    const body = json(operation.requestBody);
    if (body) return [...problems, ...violations("request", body, exchange.request)];
    return exchange.request === null ? problems : [...problems, "this route takes no body"];
  }

  function reply(operation: Operation, { status, reply: body }: Exchange): string[] {
    const schema = json(operation.responses[status]);
    if (schema) return violations("reply", schema, body);
    if (status === 204 && operation.responses[status]) return body === null ? [] : ["204 has a body"];
    return COMMON_REFUSALS.includes(status) ? [] : [`this route never answers ${status}`];
  }

  return (exchange) => {
    for (const { route, pattern } of routes) {
      const operation = description.paths[route]?.[exchange.method.toLowerCase()];
      const match = operation && pattern.exec(exchange.path);
      if (!operation || !match) continue;
      const names = [...route.matchAll(/\{(.*?)\}/g)].map(([, name]) => name ?? "");
      const inPath = names.map((name, at): [string, string] => [name, match[at + 1] ?? ""]);
      return [...request(operation, exchange, inPath), ...reply(operation, exchange)];
    }
    return [`${product} has no such route`];
  };
}

/** Only a git ref at the end of a route may hold slashes. */
function routePattern(route: string): RegExp {
  const refs = route.replace(/(\/git\/[\w-]+\/)\{ref\}$/, "$1(.+)");
  return new RegExp(`^${refs.replace(/\{.*?\}/g, "([^/]+)")}$`);
}
