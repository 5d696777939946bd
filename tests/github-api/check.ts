// Checks a folder of GraphQL operations and a folder of recorded traffic against GitHub's schemas.

import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Exchange } from "./exchange.js";
import { checkDocument, graphqlCheck } from "./graphql.js";
import { PLANTED } from "./planted.js";
import { restCheck } from "./rest.js";

/** github.com, and the oldest Enterprise Server that the package describes. */
const REST = ["api.github.com", "ghes-3.17"].map(restCheck);

function check(exchange: Exchange): string[] {
  if (exchange.path === "/graphql") return graphqlCheck(exchange);
  return REST.flatMap((product) => product(exchange));
}

function contents(folder: string): string[] {
  return readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8"));
}

const [operations, traffic] = process.argv.slice(2);
if (!operations || !traffic) throw new Error("usage: check.js OPERATIONS TRAFFIC");

const problems = new Set(checkDocument(contents(operations).join("\n")).problems);
for (const [exchange, complaint] of PLANTED) {
  if (!check(exchange).some((problem) => problem.includes(complaint))) {
    problems.add(`the checker missed a planted fault: ${complaint}`);
  }
}
const lines = new Set(contents(traffic).flatMap((text) => text.split("\n").filter(Boolean)));
if (lines.size === 0) problems.add("no test reached the fake GitHub");
for (const line of lines) {
  const exchange = JSON.parse(line) as Exchange;
  const route = `${exchange.method} ${exchange.path.replace(/\b[0-9a-f]{40}\b|\b\d+\b/g, "*")}`;
  for (const problem of check(exchange)) problems.add(`${route}: ${problem}`);
}

for (const problem of problems) console.error(problem);
console.log(
  `GitHub's schemas: ${lines.size} distinct exchanges, ${PLANTED.length} planted faults, ` +
    `${problems.size} problems`,
);
process.exitCode = problems.size > 0 ? 1 : 0;
