// @ts-check
// A reporter for `node --test`: Node's own TAP, with the file of each outermost test before it.
"use strict";

const { tap } = require("node:test/reporters");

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
