#!/bin/sh
# Needs node and npm. The state folder must be the default (~/.local/state/tribunal), or any path with a dot folder in it.
# Run:      tribunal verify broken --base main
# Expected: failed, "failing: serves the home page". By hand `npm test` passes on main and fix, and fails on broken.
set -eu
start() { git init -q -b main .; git config user.name Test; git config user.email test@example.invalid; }
save() { git add -A; git commit -qm "$1"; }
start
echo node_modules/ > .gitignore
echo '{"name":"site","version":"1.0.0","scripts":{"test":"node --test"},"dependencies":{"express":"5.1.0"}}' > package.json
mkdir public test
echo '<h1>home</h1>' > public/index.html
cat > app.js <<'E'
const path = require("path");
const app = require("express")();
app.get("/", (req, res) => res.sendFile(path.join(__dirname, "public", "index.html")));
app.get("/sum", (req, res) => res.json(Number(req.query.a) - Number(req.query.b)));
module.exports = app;
E
cat > test/app.test.js <<'E'
const { test } = require("node:test");
const assert = require("assert");
const app = require("../app");
async function get(url) {
  const server = await new Promise((done) => { const s = app.listen(0, "127.0.0.1", () => done(s)); });
  try { const r = await fetch(`http://127.0.0.1:${server.address().port}${url}`); return [r.status, await r.text()]; }
  finally { server.closeAllConnections(); server.close(); }
}
test("serves the home page", async () => assert.strictEqual((await get("/"))[0], 200));
test("sums with zero", async () => assert.strictEqual((await get("/sum?a=1&b=0"))[1], "1"));
E
npm install --silent --no-audit --no-fund
save start
git checkout -qb fix
sed 's/a) - Number/a) + Number/' app.js > t && mv t app.js
echo 'test("sums", async () => assert.strictEqual((await get("/sum?a=2&b=3"))[1], "5"));' >> test/app.test.js
save "fix the sum"
git checkout -qb broken
sed 's/"index.html"/"home.html"/' app.js > t && mv t app.js
save "break the home page"
git checkout -q main
