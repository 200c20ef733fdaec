#!/bin/sh
# Needs uv.
# Run:      tribunal verify fix --base main
# Expected: verified. By hand `.venv/bin/python -m pytest` passes.
set -eu
start() { git init -q -b main .; git config user.name Test; git config user.email test@example.invalid; }
save() { git add -A; git commit -qm "$1"; }
start
printf '.venv/\n__pycache__/\n' > .gitignore
cat > pyproject.toml <<'E'
[project]
name = "calc"
version = "1.0.0"
requires-python = ">=3.9"
[project.optional-dependencies]
dev = ["pytest"]
E
printf 'def add(a, b):\n    return a - b\n' > calc.py
printf 'import calc\n\n\ndef test_zero():\n    assert calc.add(1, 0) == 1\n' > test_calc.py
uv sync -q --extra dev
save start
git checkout -qb fix
printf 'def add(a, b):\n    return a + b\n' > calc.py
printf '\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n' >> test_calc.py
save "fix add"
git checkout -q main
