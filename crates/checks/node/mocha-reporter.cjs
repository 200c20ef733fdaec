// @ts-check
// Writes Mocha's results in Jest's form. Mocha's own JSON reporter can write to a file only since
// version 9.1, and on stdout it mixes with whatever the tests print.
"use strict";

const fs = require("fs");
const { isWanted } = require("./focus.cjs");

/** @typedef {{ file?: string, title: string, type?: string, ctx?: { currentTest?: Test }, titlePath(): string[] }} Test */
/** @typedef {{ tests: Test[], suites: Suite[] }} Suite */

/**
 * Every file is still loaded, since one may set up hooks and globals for the others.
 * @param {Suite} suite
 */
function narrow(suite) {
  suite.tests = suite.tests.filter((test) => isWanted(test.file));
  suite.suites.forEach(narrow);
}

/** @param {import("events").EventEmitter & { suite: Suite }} runner */
module.exports = function report(runner) {
  narrow(runner.suite);
  /** @type {object[]} */
  const testResults = [];
  for (const [event, status] of [
    ["pass", "passed"],
    ["fail", "failed"],
    ["pending", "skipped"],
  ]) {
    runner.on(event, (/** @type {Test} */ test, /** @type {Error | undefined} */ error) => {
      const failureMessages = error ? [error.stack || String(error)] : [];
      const add = (/** @type {string[]} */ titles, /** @type {boolean} */ inSetup) => {
        const result = { ancestorTitles: titles.slice(0, -1), title: titles.pop(), status, failureMessages, inSetup };
        testResults.push({ name: test.file ?? test.ctx?.currentTest?.file, assertionResults: [result] });
      };
      const hook = test.type === "hook" ? /^"(before all|before each|after each)"/.exec(test.title)?.[1] : undefined;
      if (hook === "before each") add((test.ctx?.currentTest ?? test).titlePath(), true);
      else if (hook !== "before all") add(test.titlePath(), false);
      // Mocha leaves out the rest of the group.
      if (hook) add([], true);
      console.log([`${status}: ${test.titlePath().join(" > ")}`, ...failureMessages].join("\n"));
    });
  }
  runner.once("end", () => {
    fs.writeFileSync(`${__dirname}/${Date.now()}-${process.pid}.tests.json`, JSON.stringify({ testResults }));
  });
};
