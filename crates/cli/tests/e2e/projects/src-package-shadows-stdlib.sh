#!/bin/sh
# Needs python3 with pytest.
# Run:      tribunal verify fix --base main
# Expected: verified. By hand `python3 -m pytest` passes.
set -eu
start() { git init -q -b main .; git config user.name Test; git config user.email test@example.invalid; }
save() { git add -A; git commit -qm "$1"; }
start
echo __pycache__/ > .gitignore
printf '[project]\nname = "calc"\nversion = "1.0.0"\n[tool.pytest.ini_options]\npythonpath = ["."]\n' > pyproject.toml
mkdir src tests
: > src/__init__.py
echo 'Number = int' > src/types.py
printf 'from src.types import Number\n\n\ndef add(a: Number, b: Number):\n    return a - b\n' > src/calc.py
printf 'from src.calc import add\n\n\ndef test_zero():\n    assert add(1, 0) == 1\n' > tests/test_calc.py
save start
git checkout -qb fix
sed 's/a - b/a + b/' src/calc.py > t && mv t src/calc.py
printf '\n\ndef test_add():\n    assert add(2, 3) == 5\n' >> tests/test_calc.py
save "fix add"
git checkout -q main
