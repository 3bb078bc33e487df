// The stacks' GraphQL service on Apollo Server, whose automatic persisted queries are on by default.

import { readFileSync } from "node:fs";
import { ApolloServer } from "@apollo/server";
import {
  ApolloServerPluginSchemaReportingDisabled,
  ApolloServerPluginUsageReportingDisabled,
} from "@apollo/server/plugin/disabled";
import { startStandaloneServer } from "@apollo/server/standalone";
import { entry, read } from "./checksum.js";
import { hostAndPort, listenAt, serveMetrics } from "./runtime.js";
import { Int64, Time } from "./scalars.js";

/** @typedef {import("./checksum.js").Order<bigint> & {tags: {key: string, value: string}[]}} Request */

/** @param {bigint} value */
const halves = (value) => ({ low: Number(BigInt.asIntN(32, value)), high: Number(value >> 32n) });

const Query = {
  /** @type {(parent: unknown, args: {message: string}) => object} */
  echo: (_, { message }) => ({ message }),

  /** @type {(parent: unknown, args: {record: Request}) => object} */
  record(_, { record }) {
    const tags = record.tags.reduce((total, tag) => (total + entry(tag.key, tag.value)) | 0, 0);
    return { record, checksum: read(record, tags, halves) };
  },
};

const server = new ApolloServer({
  typeDefs: readFileSync("schema.graphql", "utf8"),
  resolvers: { Query, Int64, Time },
  plugins: [ApolloServerPluginUsageReportingDisabled(), ApolloServerPluginSchemaReportingDisabled()],
});
await serveMetrics();
await startStandaloneServer(server, { listen: hostAndPort(listenAt) });
console.log("listening on", listenAt);
