// @ts-check
// Writes Mocha's results in Jest's form. Mocha's own JSON reporter can write to a file only since
// version 9.1, and on stdout it mixes with whatever the tests print.
"use strict";

const fs = require("fs");

/** @typedef {{ file?: string, title: string, titlePath(): string[] }} Test */

/** @param {import("events").EventEmitter} runner */
module.exports = function report(runner) {
  /** @type {object[]} */
  const testResults = [];
  for (const [event, status] of [
    ["pass", "passed"],
    ["fail", "failed"],
    ["pending", "skipped"],
  ]) {
    runner.on(event, (/** @type {Test} */ test, /** @type {Error | undefined} */ error) => {
      const failureMessages = error ? [error.stack || String(error)] : [];
      const ancestorTitles = test.titlePath().slice(0, -1);
      const result = { ancestorTitles, title: test.title, status, failureMessages };
      testResults.push({ name: test.file, assertionResults: [result] });
      console.log([`${status}: ${test.titlePath().join(" > ")}`, ...failureMessages].join("\n"));
    });
  }
  runner.once("end", () => {
    fs.writeFileSync(`${__dirname}/${Date.now()}-${process.pid}.tests.json`, JSON.stringify({ testResults }));
  });
};
