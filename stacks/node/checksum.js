// The checksum that every stack computes: FNV-1a, a value at a time.

const OFFSET = 2166136261;
const PRIME = 16777619;

/** @typedef {{low: number, high: number}} Halves A 64-bit integer, which a number cannot hold. */

/**
 * @template Int64 The codec's type for a 64-bit integer.
 * @typedef {object} Order
 * @property {Int64} id
 * @property {{seconds: Int64, nanos: number} | null} time
 * @property {{name: string, account: Int64} | null} buyer
 * @property {{sku: string, count: number, title: string, cents: Int64}[]} items
 * @property {string} note
 */

/** @type {(sum: number, word: number) => number} */
const add = (sum, word) => Math.imul(sum ^ word, PRIME);

const encoder = new TextEncoder();

/** @type {(sum: number, text: string) => number} */
function addText(start, text) {
  let sum = start;
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code > 0x7f) {
      // Only ASCII is its own UTF-8.
      const bytes = encoder.encode(text);
      return add(bytes.reduce(add, start), bytes.length);
    }
    sum = add(sum, code);
  }
  return add(sum, text.length);
}

/** @type {(key: string, value: string) => number} */
export const entry = (key, value) => addText(addText(OFFSET, key), value);

/**
 * Reads every field of a record.
 * @template Int64
 * @param {Order<Int64>} record
 * @param {number} tags The sum of each tag's `entry`.
 * @param {(value: Int64) => Halves} halves
 */
export function read(record, tags, halves) {
  /** @type {(sum: number, value?: Int64) => number} */
  const addInt64 = (sum, value) => {
    const { low, high } = value === undefined ? { low: 0, high: 0 } : halves(value);
    return add(add(sum, low), high);
  };
  let sum = addInt64(OFFSET, record.id);
  sum = add(addInt64(sum, record.time?.seconds), record.time?.nanos ?? 0);
  sum = addInt64(addText(sum, record.buyer?.name ?? ""), record.buyer?.account);
  sum = add(sum, tags);
  for (const item of record.items) {
    sum = add(add(addText(sum, item.sku), item.count), item.count >> 31);
    sum = addInt64(addText(sum, item.title), item.cents);
  }
  return addText(sum, record.note) >>> 0;
}
