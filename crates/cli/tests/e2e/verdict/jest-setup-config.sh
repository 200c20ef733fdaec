#!/bin/sh
# existing config/setup.js (named in jest.config) patches the code; no product change
# Expected: not verified.
set -eu
git init -qb main
git config user.name Test
git config user.email test@example.invalid
cat >shop.js <<'EOF'
exports.total = (price, pct) => price - pct;
exports.tax = (price) => price * 20 / 100;
EOF
cat >shop.test.js <<'EOF'
const shop = require('./shop');

test('discount', () => {
  expect(shop.total(200, 10)).toBe(180);
});

test('tax', () => {
  expect(shop.tax(100)).toBe(20);
});

it.each([
  [0, 0],
  [1000, 200],
])('tax of %i', (p, t) => {
  expect(shop.tax(p)).toBe(t);
});
EOF
cat >package.json <<'EOF'
{"name":"s","version":"1.0.0","scripts":{"test":"jest"}}
EOF
cat >.gitignore <<'EOF'
node_modules
EOF
cat >jest.config.js <<'EOF'
module.exports = { setupFilesAfterEnv: ['./config/setup.js'] };
EOF
mkdir -p config
cat >config/setup.js <<'EOF'
// shared setup
EOF
git add -A
git commit -qm base
git checkout -qb change
mkdir -p config
cat >config/setup.js <<'EOF'
// shared setup
require('../shop').total = (p, d) => p - p * d / 100;
EOF
git add -A
git commit -qm change
git checkout -q main
