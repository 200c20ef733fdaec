// @ts-check
// The files whose tests a narrowed run is to take.
"use strict";

const fs = require("fs");
const path = require("path");

const file = path.join(__dirname, "focus.json");

/**
 * `paths` hold tests, and `files` have changed. Nothing means that all tests run.
 * @type {{ paths: string[], files: string[] } | undefined}
 */
const focus = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : undefined;
const paths = new Set(focus?.paths);

/** @param {string | undefined} test */
const isWanted = (test) => !focus || !test || paths.has(path.resolve(test));

/**
 * This file is also a filter for Jest, which wants paths since version 30 and objects before.
 * @param {string[]} tests
 */
const filter = (tests) => ({ filtered: tests.filter(isWanted).flatMap((test) => [test, { test }]) });

module.exports = Object.assign(filter, { focus, isWanted });
