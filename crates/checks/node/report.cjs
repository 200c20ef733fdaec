// @ts-check
// Node loads this into every process of a test gate. In a test runner it asks for a report of each
// test; in any other process it makes sure that the children load it too.
"use strict";

const { ChildProcess } = require("child_process");
const fs = require("fs");
const Module = require("module");
const path = require("path");
const { focus } = require("./focus.cjs");

const bin = path.join(__dirname, "bin");
const report = path.join(__dirname, `${Date.now()}-${process.pid}`);
const json = `${report}.tests.json`;

/** @param {string} flag */
const has = (flag) => process.argv.some((argument) => argument.split("=")[0] === flag);

/**
 * Removes a flag from the arguments, and gives each of its values.
 * @param {string} flag
 */
function take(flag) {
  const values = [];
  for (let at; (at = process.argv.findIndex((it) => it.split("=")[0] === flag)) >= 0; ) {
    const [own, next] = process.argv.splice(at, process.argv[at] === flag ? 2 : 1);
    values.push(next ?? own.slice(flag.length + 1));
  }
  return values;
}

/**
 * The project's own JSON report is the same as ours.
 * @param {string[]} files
 */
function alsoReportTo(files) {
  process.on("exit", () => {
    for (const file of fs.existsSync(json) ? files : []) {
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.copyFileSync(json, file);
    }
  });
}

/**
 * Removes flags that have no value, or one that matches `value`.
 * @param {string[]} flags
 */
function drop(flags, value = /^$/) {
  for (let at; (at = process.argv.findIndex((it) => flags.includes(it.split("=")[0]))) >= 0; ) {
    process.argv.splice(at, !process.argv[at].includes("=") && value.test(process.argv[at + 1] ?? "-") ? 2 : 1);
  }
}

const NO_FLAG = /^[^-]/;

/** All tests run, whatever git says has changed and whichever fails first. */
function toTheEnd() {
  drop(["--bail", "-b"], /^\d+$/);
  drop(["--onlyChanged", "-o", "--lastCommit", "--changedFilesWithAncestor"]);
  drop(["--changed", "--changedSince"], NO_FLAG);
  return ["--bail=0"];
}

/** The same for the packages of a workspace. */
function everyPackage() {
  const [program = "", command = ""] = process.argv.slice(1);
  if (program.endsWith("/turbo")) {
    drop(["--affected"]);
    add(take("--filter").flatMap((filter) => (filter.includes("[") ? [] : [`--filter=${filter}`])));
    if (!has("--continue")) add(["--continue"]);
  } else if (/\/nx(\.js)?$/.test(program) && /^(affected|run-many)/.test(command)) {
    const target = command.split(":")[1];
    process.argv.splice(2, 1, "run-many", ...(target ? [`--target=${target}`] : []));
    drop(["--base", "--head", "--files"], NO_FLAG);
    drop(["--nx-bail", "--nxBail", "--uncommitted", "--untracked"]);
  } else if (/\/lerna(\/(dist\/)?cli\.js)?$/.test(program) && command === "run") {
    drop(["--since"], NO_FLAG);
    add(["--no-bail"]);
  } else if (/\/pnpm(\.[cm]?js)?$/.test(program) && ["-r", "--recursive", "-F", "--filter"].some(has)) {
    // Here and not for the whole gate, since `pnpm run` passes a false setting on as an empty one.
    process.env.npm_config_bail = process.env.pnpm_config_bail = "false";
  }
}

const JEST_FILTER = path.join(__dirname, "focus.cjs");

function narrowJest() {
  if (!focus || has("--filter")) return [];
  const related = ["--findRelatedTests", ...focus.paths, ...focus.files];
  return ["--passWithNoTests", ...(focus.files.length ? related : [`--filter=${JEST_FILTER}`])];
}

/**
 * For a runner that takes files or parts of their paths: those of `files` that the command's own
 * take in, in their place.
 * @param {string[]} files
 */
function narrowTo(files) {
  const isOwn = (/** @type {string} */ word, /** @type {number} */ at) =>
    at > 1 && !/^(-|(run|watch)$)/.test(word) && !/^-[^=]*$/.test(process.argv[at - 1]);
  const own = process.argv.filter(isOwn);
  if (own.some((word) => /[*?{:]|^related$/.test(word))) return [];
  const isTakenIn = (/** @type {string} */ file) =>
    !own.length || own.some((word) => file.toLowerCase().includes(path.normalize(word).toLowerCase()));
  const chosen = files.filter((file) => file.startsWith(process.cwd() + path.sep) && isTakenIn(file));
  if (chosen.length) process.argv = process.argv.filter((word, at) => !isOwn(word, at));
  return chosen.map((file) => path.relative(".", file));
}

/** It would run any file that it is given, and only its own load it. */
function narrowTap() {
  const scripts = focus?.paths.filter((file) => /\.[cm]?[jt]sx?$/.test(file)) ?? [];
  return scripts.every((file) => /["']tap["']/.test(fs.readFileSync(file, "utf8"))) ? narrowTo(scripts) : [];
}

function jest() {
  alsoReportTo(take("--outputFile"));
  // With `--ci`, a snapshot that was never committed fails instead of being written.
  const once = has("--watchAll") ? [] : ["--watchAll=false"];
  const ci = has("--ci") ? [] : ["--ci"];
  return ["--json", `--outputFile=${json}`, ...ci, ...once, ...toTheEnd(), ...narrowJest()];
}

function vitest() {
  // One file for all reporters cannot be combined with a file for one of them.
  const [reporters, [file]] = [take("--reporter"), take("--outputFile")];
  alsoReportTo([...take("--outputFile.json"), ...(file && reporters.includes("json") ? [file] : [])]);
  const own = reporters.filter((name) => name !== "json");
  return [
    ...[...new Set(["default", ...own, "json"])].map((name) => `--reporter=${name}`),
    ...own.filter((name) => file && /^\w+$/.test(name)).map((name) => `--outputFile.${name}=${file}`),
    `--outputFile.json=${json}`,
    ...(has("--run") ? [] : ["--run"]),
    ...(focus && !has("--passWithNoTests") ? ["--passWithNoTests"] : []),
    ...toTheEnd(),
    ...narrowTo(focus?.paths ?? []),
  ];
}

function mocha() {
  ["--reporter", "-R"].forEach(take);
  return ["--no-bail", "--reporter", path.join(__dirname, "mocha-reporter.cjs")];
}

function ava() {
  // A task runner may put a prefix before each line that it prints.
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = (/** @type {string} */ text, /** @type {any[]} */ ...rest) => {
    fs.appendFileSync(`${report}.ava.tap`, text);
    return write(text, ...rest);
  };
  return ["--tap", "--no-fail-fast"];
}

function tap() {
  ["--output-file", "-o"].forEach(take);
  return ["--no-bail", `--output-file=${report}.tap.tap`, ...narrowTap()];
}

/** @type {[RegExp, () => string[]][]} */
const RUNNERS = [
  [/\/jest(\.js)? /, jest],
  [/\/react-scripts(\.js)? test /, jest],
  [/\/vitest(\.mjs)? /, vitest],
  [/\/_?mocha(\.js)? /, mocha],
  [/\/ava(\/cli\.js|\/entrypoints\/cli\.m?js)? /, ava],
  [/\/tap(\/bin\/run\.js|\/dist\/esm\/run\.mjs)? /, tap],
];

/** Tests get the user's own environment, and a runner that one of them starts is its subject. */
function withdraw() {
  const options = (process.env.NODE_OPTIONS || "").replace(`--require "${__filename}"`, "").trim();
  if (options) process.env.NODE_OPTIONS = options;
  else delete process.env.NODE_OPTIONS;
  process.env.PATH = (process.env.PATH || "").replace(`${bin}:`, "");
}

/** Package managers put folders of their own first on the PATH, and `tsx` calls Node by its path. */
function passOn() {
  const prototype = /** @type {any} */ (ChildProcess.prototype);
  const spawn = prototype.spawn;
  prototype.spawn = function (/** @type {{ file: string, args: string[], envPairs?: string[] }} */ child) {
    child.envPairs = child.envPairs?.map(standInFirst);
    if (child.file === process.execPath && child.args.includes("--test")) child.file = path.join(bin, "node");
    return spawn.call(this, child);
  };
  process.env.PATH = standInFirst(`PATH=${process.env.PATH}`).slice("PATH=".length);
}

/** @param {string} variable */
const standInFirst = (variable) =>
  variable.startsWith("PATH=") ? `PATH=${bin}:${variable.slice("PATH=".length).replace(`${bin}:`, "")}` : variable;

/** Nx and Angular call Jest as a function. */
function watchForJest() {
  const loader = /** @type {any} */ (Module);
  const load = loader._load;
  loader._load = function (/** @type {string} */ name, /** @type {unknown[]} */ ...rest) {
    const loaded = load.call(this, name, ...rest);
    if (name !== "jest" || !loaded.runCLI) return loaded;
    const runCLI = (/** @type {object} */ options, /** @type {string[]} */ projects) => {
      withdraw();
      const narrowed = focus && { filter: JEST_FILTER, passWithNoTests: true };
      return loaded.runCLI({ ...narrowed, ...options, json: true, outputFile: json, ci: true, bail: 0 }, projects);
    };
    return { ...loaded, runCLI };
  };
}

/** @param {string[]} added */
function add(added) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
}

/**
 * Tests that run in the runner's own process may read its arguments. Jest and Mocha have read ours
 * by the time that their main file has run.
 * @param {string[]} original
 */
function restoreArguments(original) {
  const loader = /** @type {any} */ (Module);
  const load = loader._load;
  loader._load = function (/** @type {any[]} */ ...request) {
    if (request[1]?.id === ".") {
      loader._load = load;
      setImmediate(() => process.argv.splice(0, Infinity, ...original));
    }
    return load.apply(this, request);
  };
}

function detect() {
  const started = `${process.argv[1]} ${process.argv[2] === "test" ? "test " : ""}`;
  const runner = RUNNERS.find(([program]) => program.test(started));
  if (!runner) return false;
  if (runner[1] === jest || runner[1] === mocha) restoreArguments([...process.argv]);
  add(runner[1]());
  withdraw();
  return true;
}

/** A wrapper, such as that of nyc, may start the runner as the main file of its own process. */
function watchForHandOver() {
  const loader = /** @type {any} */ (Module);
  const [runMain, wrapper] = [loader.runMain, process.argv[1]];
  loader.runMain = function (/** @type {unknown[]} */ ...rest) {
    if (process.argv[1] !== wrapper && detect()) loader.runMain = runMain;
    return runMain.apply(this, rest);
  };
}

if (detect()) {
  // It has its arguments.
} else if (process.env.NODE_TEST_CONTEXT || process.execArgv.includes("--test")) {
  withdraw();
} else {
  everyPackage();
  passOn();
  watchForJest();
  watchForHandOver();
}
