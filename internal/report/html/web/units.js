const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const fiveDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 5 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/**
 * Writes a value with the first of the units, each 1,000 times the last, that keeps it under 1,000.
 * @param {number} value
 * @param {string[]} units
 */
function scaled(value, units) {
  let [rest, i] = [value, 0];
  for (; i < units.length - 1 && Math.abs(rest) >= 999.5; i++) rest /= 1000;
  return `${threeDigits.format(rest)} ${units[i]}`;
}

/**
 * Writes a value with its unit.
 * @param {number} value
 * @param {Axis} axis
 */
export function write(value, axis) {
  if (axis.names) return axis.names[value] ?? "";
  const number = (Math.abs(value) < 1e5 ? threeDigits : compact).format(value);
  switch (axis.unit) {
    case "ms":
      return scaled(value * 1e6, ["ns", "µs", "ms", "s"]);
    case "s":
      return `${fiveDigits.format(value)} s`;
    case "B":
      return scaled(value, ["B", "KB", "MB", "GB", "TB"]);
    case "/s":
      return `${number}/s`;
    case "%":
      return `${threeDigits.format(100 * value)}%`;
    case "cores":
      return `${number} ${value === 1 ? "core" : "cores"}`;
    case "nines":
      return `p${Number((100 - 100 * 10 ** -value).toFixed(Math.max(Math.ceil(value - 1.01), 0)))}`;
    default:
      return number;
  }
}
