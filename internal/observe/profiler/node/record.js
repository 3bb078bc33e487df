/**
 * These names have no "node:", which require takes only from Node.js 14.18.
 * @typedef {object} Modules
 * @property {typeof import("perf_hooks")} perf_hooks
 * @property {typeof import("timers")} timers
 * @property {typeof import("inspector")} inspector
 */

/**
 * Runs in the server. It leaves a function at globalThis[Symbol.for(key)], which ends the recording and returns it.
 * @param {<Name extends keyof Modules>(name: Name) => Modules[Name]} require
 * @param {{key: string, cpu: boolean, pauses: boolean, periodUS: number, limitMS: number}} options
 */
// biome-ignore lint/correctness/noUnusedVariables: rpclab puts this file in parentheses, and calls it
function record(require, { key, cpu, pauses, periodUS, limitMS }) {
  const { PerformanceObserver, performance } = require("perf_hooks");
  const timers = require("timers");
  const session = new (require("inspector").Session)();
  /**
   * A session in the same thread answers before post returns.
   * @param {string} method
   * @param {object} [params]
   */
  const post = (method, params) => {
    let failure;
    /** @type {{profile?: object} | undefined} */
    let answer;
    session.post(method, params, (error, result) => {
      failure = error;
      answer = result;
    });
    if (failure) throw failure;
    return answer;
  };
  /** @type {[startMS: number, lengthMS: number][]} */
  const collections = [];
  /** @param {{startTime: number, duration: number}[]} entries */
  const keep = (entries) => {
    for (const entry of entries) collections.push([entry.startTime, entry.duration]);
  };
  const observer = new PerformanceObserver((list) => keep(list.getEntries()));

  const release = () => {
    Reflect.deleteProperty(globalThis, Symbol.for(key));
    timers.clearTimeout(abandoned);
    observer.disconnect();
    session.disconnect();
  };
  const abandoned = timers.setTimeout(release, limitMS).unref(); // in case rpclab is killed
  const end = () => {
    try {
      keep(observer.takeRecords?.() ?? []);
      const endedMS = Date.now();
      const originMS = endedMS - performance.now();
      return JSON.stringify({ endedMS, originMS, collections, profile: cpu ? post("Profiler.stop")?.profile : null });
    } finally {
      release();
    }
  };

  try {
    if (pauses) observer.observe({ entryTypes: ["gc"] });
    if (cpu) {
      session.connect();
      post("Profiler.enable");
      post("Profiler.setSamplingInterval", { interval: periodUS });
      post("Profiler.start");
    }
    Object.defineProperty(globalThis, Symbol.for(key), { value: end, configurable: true });
  } catch (error) {
    release();
    throw error;
  }
}
