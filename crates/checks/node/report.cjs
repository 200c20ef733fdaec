// @ts-check
// Node loads this into every process of a test gate, so that Jest, Vitest and Mocha report each
// test and never stop early, however deep in scripts and workspaces they are started.
"use strict";

const path = require("path");

const reports = process.env.TRIBUNAL_REPORTS;
const program = path.basename(process.argv[1] || "").replace(/\.[cm]?js$/, "");

/** @param {string} flag */
const has = (flag) => process.argv.some((argument) => argument.split("=")[0] === flag);

/**
 * @param {string} file
 * @returns {string[]}
 */
function reportingTo(file) {
  const toTheEnd = has("--bail") ? [] : ["--bail=0"];
  if (program === "jest" || (program === "react-scripts" && has("test"))) {
    return has("--outputFile") ? [] : ["--json", `--outputFile=${file}`, ...toTheEnd];
  }
  if (program === "vitest") {
    return ["--reporter=default", "--reporter=json", `--outputFile.json=${file}`, ...toTheEnd];
  }
  if (program === "mocha" || program === "_mocha") {
    return ["--no-bail", "--reporter", path.join(__dirname, "mocha-reporter.cjs")];
  }
  return [];
}

// A runner that a test starts is the subject of that test.
if (reports && !process.env.TRIBUNAL_REPORT) {
  const file = path.join(reports, `${process.pid}.tests.json`);
  const added = reportingTo(file);
  if (added.length > 0) {
    const end = process.argv.indexOf("--");
    process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
    process.env.TRIBUNAL_REPORT = file;
  }
}
