// The least that an MCP server on the official TypeScript SDK can be: one tool, over stdio.
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");

const server = new McpServer({ name: "peer", version: "1" });
server.registerTool("ping", { description: "Answers." }, () => ({ content: [{ type: "text", text: "pong" }] }));
void server.connect(new StdioServerTransport());
