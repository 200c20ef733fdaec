// A scripted stand-in for two backends that have no real program here: a `command` agent, and, when
// it is given flags, the Cursor CLI as its documentation describes it.
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");

const [url, ...flags] = process.argv.slice(2);
const isCursor = flags.length > 0;
const print = (object) => console.log(JSON.stringify(object));
const KINDS = { 400: "context_too_long", 401: "auth", 402: "quota", 429: "rate_limit", 503: "overloaded" };

function fail(status, message) {
  if (isCursor) console.error(`Error: ${message}`);
  else print({ error: { kind: KINDS[status], message } });
  process.exit(1);
}

async function main() {
  if (flags.includes("--version")) return console.log("2026.09.02-scripted");
  if (isCursor && !["-p", "--trust", "stream-json"].every((flag) => flags.includes(flag))) fail(0, "Workspace Trust Required");
  const [messages, usage] = [[{ role: "user", content: fs.readFileSync(0, "utf8") }], { input: 0, output: 0 }];
  if (isCursor) print({ type: "system", subtype: "init", session_id: "scripted", cwd: process.cwd() });
  for (let whole = ""; ; ) {
    const response = await fetch(`${url}/v1/chat/completions`, { method: "POST", body: JSON.stringify({ messages }) });
    if (!response.ok) fail(response.status, (await response.json()).error.message);
    const chunks = (await response.text()).split("\n").filter((line) => line.startsWith("data: {")).map((line) => JSON.parse(line.slice(6)));
    const { content = "Let me look. ", tool_calls: calls } = chunks[0].choices[0].delta;
    usage.input += chunks.at(-1).usage.prompt_tokens;
    usage.output += chunks.at(-1).usage.completion_tokens;
    whole += content;
    if (isCursor) print({ type: "assistant", message: { role: "assistant", content: [{ type: "text", text: content }] } });
    if (!calls && isCursor) return print({ type: "result", subtype: "success", is_error: false, result: whole, usage: { inputTokens: usage.input, outputTokens: usage.output } });
    if (!calls) return content.startsWith("{") && print({ reply: JSON.parse(content), usage: { input_tokens: usage.input, output_tokens: usage.output } });
    const { command } = JSON.parse(calls[0].function.arguments);
    if (isCursor) print({ type: "tool_call", subtype: "started", tool_call: { shellToolCall: { args: { command } } } });
    const mayRun = !isCursor || (flags.includes("--force") && !flags.includes("ask"));
    messages.push({ role: "tool", content: mayRun ? spawnSync("sh", ["-c", command], { encoding: "utf8" }).stdout : "Rejected." });
  }
}

main();
