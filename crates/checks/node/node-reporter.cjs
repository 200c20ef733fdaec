// @ts-check
// A reporter for `node --test`: Node's own TAP, with the file of each outermost test before it.
"use strict";

const { ChildProcess } = require("child_process");
const fs = require("fs");
const { tap } = require("node:test/reporters");
const path = require("path");
const { focus, isWanted } = require("./focus.cjs");

/**
 * A result names the file that defines its test, which may be the source of this one, or one that it loads.
 * @param {string} file
 */
function mayHoldWanted(file) {
  const text = fs.readFileSync(file, "utf8");
  const isRelated = (/** @type {path.ParsedPath} */ { name, base }) =>
    name === path.parse(file).name || [`/${name}'`, `/${name}"`, `/${base}`].some((end) => text.includes(end));
  return isWanted(file) || focus?.paths.map((wanted) => path.parse(wanted)).some(isRelated);
}

// Only Node knows which files the command means. It starts a process for each, and an idle one is a file with no test.
if (focus) {
  const prototype = /** @type {any} */ (ChildProcess.prototype);
  const spawn = prototype.spawn;
  prototype.spawn = function (/** @type {{ file: string, args: string[], envPairs?: string[] }} */ child) {
    const file = child.args[child.args.length - 1];
    const isTest = child.envPairs?.some((it) => it.startsWith("NODE_TEST_CONTEXT=")) && /^\S+\.[cm]?[jt]s$/.test(file);
    const isIdle = isTest && !mayHoldWanted(file);
    return spawn.call(this, isIdle ? { ...child, file: "/bin/sh", args: ["sh", "-c", ":"] } : child);
  };
}

/** @param {AsyncIterable<any>} events */
async function* withFiles(events) {
  for await (const event of events) {
    if (event.type === "test:start" && event.data.nesting === 0) {
      yield { type: "test:diagnostic", data: { nesting: 0, message: `tribunal-file: ${event.data.file ?? ""}` } };
    }
    yield event;
  }
}

/** @param {AsyncIterable<any>} events */
module.exports = async function* (events) {
  yield* tap(/** @type {any} */ (withFiles(events)));
};
