// Calls every tool through the official SDK, well and badly, and prints how many there were.
const assert = require("node:assert");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { AjvJsonSchemaValidator } = require("@modelcontextprotocol/sdk/validation/ajv");

async function main() {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command: process.env.TRIBUNAL, args: ["mcp"], env: process.env }));
  const tools = new Map((await client.listTools()).tools.map((tool) => [tool.name, tool]));
  const [called, validator] = [new Set(), new AjvJsonSchemaValidator()];

  async function call(name, good, field, pattern) {
    const schema = tools.get(name).inputSchema;
    assert(validator.getValidator(schema)(good).valid, `${name}'s schema refuses good arguments`);
    for (const key of called.has(name) ? [] : Object.keys(schema.properties)) {
      if (key === "reply") continue; // Its fit is for the run to judge.
      const bad = await client.callTool({ name, arguments: { ...good, [key]: [[null]] } });
      assert(bad.isError && bad.structuredContent.error.kind === "usage", `${name} took a bad ${key}`);
    }
    const { isError, structuredContent: reply } = await client.callTool({ name, arguments: good });
    assert(!isError, `${name}: ${JSON.stringify(reply)}`);
    assert.match(JSON.stringify(reply[field]) ?? "", pattern, `${name}: ${JSON.stringify(reply)}`);
    called.add(name);
    return reply;
  }

  const prompt = "PLAN fix the login bug in src/auth.ts";
  await call("activate", { prompt }, "mode", /PLAN/);
  await call("get_skill", { skillName: "systematic-debugging" }, "content", /\w{4}/);
  await call("parse_mode", { prompt }, "activation_message", /\w/);
  await call("dispatch_agents", { mode: "EVAL", includeParallel: true }, "parallelAgents", /dispatchParams/);
  await call("prepare_parallel_agents", { mode: "EVAL", specialists: ["security-specialist", "nobody"] }, "failedAgents", /nobody/);
  require("node:fs").writeFileSync(".editorconfig", "[*]\nindent_size = 3\n");
  await call("get_code_conventions", {}, "editorconfig", /3/);
  await call("list_skills", {}, "skills", /systematic-debugging/);
  await call("recommend_skills", { prompt }, "recommendations", /systematic-debugging/);
  await call("analyze_task", { prompt }, "riskAssessment", /high/);
  await call("update_context", { mode: "PLAN", decisions: ["Use cookies"] }, "document", /cookies/);
  await call("create_briefing", {}, "decisions", /cookies/);
  await call("resume_session", {}, "decisions", /cookies/);

  await call("start_run", { request: "fix", agents: "host", effort: "quick" }, "outcome", /running/);
  const { run, turns } = await call("get_run", {}, "turns", /implement/);
  await call("submit_turn", { token: turns[0].token, reply: { status: "blocked", summary: "Scripted." } }, "outcome", /failed/);
  await call("cancel_run", { run }, "outcome", /failed/);
  for (const [tool, answer, field, pattern] of [
    ["answer_question", (id) => ({ question: id, choice: "approve" }), "outcome", /verified/],
    ["respond-to-mention", (id) => ({ mentionId: id, decision: "approve" }), "mention", /resolved/],
  ]) {
    await call("start_run", { request: "fix", effort: "standard" }, "run", /\w/);
    await call("get_run", {}, "questions", /approve/);
    const { mentions } = await call("get-mentions", {}, "count", /1/);
    await call(tool, answer(mentions[0].id), field, pattern);
    await call("get_run", {}, "outcome", /verified/);
  }
  await call("start_run", { request: "fix the answer", effort: "quick", pr: true }, "run", /\w/);
  await call("get_run", {}, "outcome", /verified/);
  await call("review_pr", { pr_number: 1 }, "diff", /\+42/);

  const { meetingId } = await call("start-meeting", { topic: "Store", agenda: ["Which"], departments: ["engineering"] }, "attendees", /developer/);
  const said = { meetingId, agendaItemIndex: 0, roundNumber: 1 };
  await call("add-transcript", { ...said, speakerRole: "planner", content: "SQLite.\n- [ ] developer: Add it" }, "entryId", /1/);
  await call("add-transcript", { ...said, speakerRole: "engineer", content: "Yes.", stance: "agree" }, "entryId", /2/);
  await call("get-meeting-status", { meetingId }, "meeting", /running/);
  await call("generate-minutes", { meetingId }, "consensus", /true/);
  await call("get-minutes", { meetingId }, "content", /SQLite/);
  await call("execute-tasks", { meetingId }, "departments", /Add it/);
  await call("get-task-report", { meetingId }, "actionItemCount", /1/);
  const mvps = [{ id: "a", title: "First", goal: "Works", status: "pending", orderIndex: 0 }];
  await call("update-mvps", { kickoffMeetingId: meetingId, mvps }, "mvps", /First/);
  const next = await call("chain-meeting", { previousMeetingId: meetingId, topic: "Next", agenda: ["More"] }, "previousMinutes", /SQLite/);
  await call("cancel-meeting", { meetingId: next.meetingId }, "previousStatus", /pending/);
  await call("list-meetings", {}, "total", /2/);
  await call("get-agent-tree", {}, "root", /developer/);
  await call("get-cost-summary", {}, "byDepartment", /engineering/);
  await call("announce-plan-state", { phase: "entered", cycle: "design" }, "announced", /entered/);
  await call("open_dashboard", {}, "dashboard", /token=/);
  await call("create-capability", { type: "skill", name: "tidy", description: "Tidies up", trigger: "tidy" }, "filePath", /tidy/);

  assert.deepEqual([...called].sort(), [...tools.keys()].sort());
  await client.close();
  console.log(called.size);
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
