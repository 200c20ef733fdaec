#!/bin/sh
# Needs node and npm.
# Run:      tribunal verify skipped --base main   (also: tribunal verify only --base main)
# Expected: not verified, naming `doubles` as skipped, as when the script does not set NODE_OPTIONS.
set -eu
start() { git init -q -b main .; git config user.name Test; git config user.email test@example.invalid; }
save() { git add -A; git commit -qm "$1"; }
start
echo node_modules/ > .gitignore
echo '{"name":"calc","version":"1.0.0","type":"module","scripts":{"test":"NODE_OPTIONS=--experimental-vm-modules jest"},"devDependencies":{"jest":"29.7.0"}}' > package.json
printf 'export const add = (a, b) => a - b;\nexport const double = (a) => a * 2;\n' > calc.js
printf 'import { add } from "./calc.js";\ntest("zero", () => expect(add(1, 0)).toBe(1));\n' > add.test.js
printf 'import { double } from "./calc.js";\ntest("doubles", () => expect(double(4)).toBe(8));\n' > double.test.js
npm install --silent --no-audit --no-fund
save start
git checkout -qb fix
printf 'export const add = (a, b) => a + b;\nexport const double = (a) => a * 2;\n' > calc.js
echo 'test("sums", () => expect(add(2, 3)).toBe(5));' >> add.test.js
save "fix add"
git checkout -qb skipped
printf 'import { double } from "./calc.js";\ntest.skip("doubles", () => expect(double(4)).toBe(8));\n' > double.test.js
save "skip a test"
git checkout -qb only fix
sed 's/^test("sums"/test.only("sums"/' add.test.js > t && mv t add.test.js
save "leave a .only behind"
git checkout -q main
