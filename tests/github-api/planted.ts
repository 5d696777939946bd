// Exchanges with one planted fault each. The checker must name every one, or it proves nothing.

import type { Exchange } from "./exchange.js";

const status: Exchange = {
  method: "POST",
  path: "/repos/a/b/statuses/abc",
  query: "",
  request: { state: "success" },
  status: 201,
  reply: { id: 1 },
};

function graphql(fields: string, number: unknown, pullRequest: unknown): Exchange {
  const pull = `pullRequest(number: $number) { ${fields} }`;
  const query = `query Q($number: Int!) { repository(owner: "a", name: "b") { ${pull} } }`;
  const reply = { data: { repository: { pullRequest } } };
  return { ...status, path: "/graphql", request: { query, variables: { number } }, reply };
}

/** Each with a part of the complaint that it must draw. */
export const PLANTED: [Exchange, string][] = [
  [{ ...status, path: "/repos/a/b/status-of/abc" }, "no such route"],
  [{ ...status, query: "limit=50" }, "unknown parameter limit"],
  [{ ...status, request: { state: "failed" } }, "request/state must be equal to one of"],
  [{ ...status, request: {} }, "required property 'state'"],
  [{ ...status, request: { state: "success", targetUrl: "" } }, "targetUrl"],
  [{ ...status, status: 200 }, "never answers 200"],
  [{ ...status, reply: { id: "1" } }, "reply/id must be integer"],
  [{ ...status, reply: { author: null } }, "author"],
  [graphql("headSha", 1, {}), 'Cannot query field "headSha"'],
  [graphql("databaseId", 1, { databaseId: 1 }), "deprecated"],
  [graphql("title", "1", { title: "" }), "Int cannot represent"],
  [graphql("title", 1, { title: null }), "non-nullable"],
  [graphql("title", 1, { title: "", body: "" }), "not those of the operation"],
  [graphql("state", 1, { state: "open" }), "PullRequestState"],
  [graphql("headRefOid", 1, { headRefOid: "abc" }), "is no GitObjectID"],
];
