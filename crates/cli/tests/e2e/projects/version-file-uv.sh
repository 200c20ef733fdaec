#!/bin/sh
# Needs uv and Python 3.11.
# Run:      tribunal verify fix --base main
# Expected: verified. In a fresh clone `uv sync --locked && .venv/bin/python -m pytest` passes.
set -eu
start() { git init -q -b main .; git config user.name Test; git config user.email test@example.invalid; }
save() { git add -A; git commit -qm "$1"; }
start
printf '.venv/\n__pycache__/\n*.egg-info/\nsrc/calc/_version.py\n' > .gitignore
cat > pyproject.toml <<'E'
[build-system]
requires = ["hatchling", "hatch-vcs"]
build-backend = "hatchling.build"
[project]
name = "calc"
dynamic = ["version"]
requires-python = ">=3.11"
[dependency-groups]
dev = ["pytest"]
[tool.hatch.version]
source = "vcs"
[tool.hatch.build.hooks.vcs]
version-file = "src/calc/_version.py"
E
mkdir -p src/calc tests
printf 'from ._version import __version__\n\n\ndef add(a, b):\n    return a - b\n' > src/calc/__init__.py
printf 'import calc\n\n\ndef test_zero():\n    assert calc.add(1, 0) == 1\n\n\ndef test_version():\n    assert calc.__version__.startswith("1.2")\n' > tests/test_calc.py
save start
git tag -a v1.2.0 -m v1.2.0
uv sync -q
save lock
git checkout -qb fix
sed 's/a - b/a + b/' src/calc/__init__.py > t && mv t src/calc/__init__.py
printf '\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n' >> tests/test_calc.py
save "fix add"
git checkout -q main
