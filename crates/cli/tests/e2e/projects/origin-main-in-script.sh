#!/bin/sh
# Needs python3.
# Run:      tribunal verify broken --base main
# Expected: failed: by hand `git diff --check origin/main...HEAD` passes on main and fix, and fails on broken.
set -eu
start() { git init -q -b main .; git config user.name Test; git config user.email test@example.invalid; }
save() { git add -A; git commit -qm "$1"; }
start
echo __pycache__/ > .gitignore
printf 'def add(a, b):\n    return a - b\n' > calc.py
printf 'import unittest\n\nimport calc\n\n\nclass T(unittest.TestCase):\n    def test_zero(self):\n        self.assertEqual(calc.add(1, 0), 1)\n' > test_calc.py
mkdir .tribunal
printf '[[gates]]\nname = "lint"\ncommand = "git diff --check origin/main...HEAD"\n[[gates]]\nname = "test"\ncommand = "python3 -m unittest"\n' > .tribunal/config.toml
save start
git update-ref refs/remotes/origin/main main
git checkout -qb fix
printf 'def add(a, b):\n    return a + b\n' > calc.py
printf '\n    def test_add(self):\n        self.assertEqual(calc.add(2, 3), 5)\n' >> test_calc.py
save "fix add"
git checkout -qb broken
printf 'def add(a, b):   \n    return a + b\n' > calc.py
save "trailing white space"
git checkout -q main
