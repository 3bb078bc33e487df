// The schema's two scalars. Neither fits JavaScript's usual type: a number has 53 bits, and a Date no nanoseconds.

import { GraphQLError, GraphQLScalarType, Kind } from "graphql";

/** @param {unknown} input */
function parseInt64(input) {
  if (Number.isSafeInteger(input) || (typeof input === "string" && /^[+-]?\d{1,19}$/.test(input))) {
    const value = BigInt(/** @type {number | string} */ (input));
    if (value === BigInt.asIntN(64, value)) {
      return value;
    }
  }
  throw new GraphQLError("an Int64 is an integer, written as a string from 2^53 up");
}

export const Int64 = new GraphQLScalarType({
  name: "Int64",
  parseValue: parseInt64,
  parseLiteral: (node) => parseInt64(node.kind === Kind.INT || node.kind === Kind.STRING ? node.value : null),
  serialize: String,
});

const RFC_3339 = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)$/;

export const Time = new GraphQLScalarType({
  name: "Time",
  parseValue(input) {
    const parts = typeof input === "string" && RFC_3339.exec(input);
    const ms = parts ? Date.parse(parts[1] + parts[3]) : Number.NaN;
    if (!parts || Number.isNaN(ms)) {
      throw new GraphQLError("a Time is a string in RFC 3339");
    }
    return { seconds: BigInt(ms / 1000), nanos: Number((parts[2] ?? "").padEnd(9, "0")) };
  },
  serialize(time) {
    const { seconds, nanos } = /** @type {{seconds: bigint, nanos: number}} */ (time);
    const fraction = `.${String(nanos).padStart(9, "0")}`.replace(/\.?0*$/, "");
    return new Date(Number(seconds) * 1000).toISOString().replace(".000", fraction);
  },
});
