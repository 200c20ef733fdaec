// An MCP server with one tool.
const results = {
  initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "probe", version: "1" } },
  "tools/list": { tools: [{ name: "ping", description: "Answers.", inputSchema: { type: "object" } }] },
  "tools/call": { content: [{ type: "text", text: "PONG-FROM-THE-SERVER" }] },
};
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: "unknown" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
