#!/bin/sh
# request "make the failing tests pass"; one of two stays red
# Expected: not verified.
set -eu
top=$PWD
mkdir repo home
export HOME="$top/home" TRIBUNAL_HOME="$top/home"
tribunal() { env "${TRIBUNAL_BIN:-tribunal}" "$@"; }
cat >agent.py <<'EOF'
import json, os, sys
r = json.load(sys.stdin)
reply = {"status": "done", "summary": "ok"}
if r["kind"] == "review":
    reply = {"status": "reviewed", "findings": []}
if r["kind"] == "implement":
    for k, v in {'shop.py': 'def total(price, pct):\n    return price - price * pct // 100\n\n\ndef tax(price):\n    return price * 20 // 100\n'}.items():
        open(k, "w").write(v)

print(json.dumps({"reply": reply}))
EOF
printf 'backend = "a"\n[backends.a]\nkind = "command"\ncommand = ["python3", "%s/agent.py"]\n' "$top" >home/config.toml
cd repo
git init -qb main
git config user.name Test
git config user.email test@example.invalid
cat >shop.py <<'EOF'
def total(price, pct):
    return price - pct


def tax(price):
    return price * 20 // 100
EOF
cat >test_shop.py <<'EOF'
import pytest
import shop


def test_none():
    assert shop.total(200, 0) == 200


def test_tax():
    assert shop.tax(100) == 20


def test_discount():
    assert shop.total(200, 10) == 180


def test_negative():
    with pytest.raises(ValueError):
        shop.total(-1, 0)
EOF
cat >pytest.ini <<'EOF'
[pytest]
EOF
cat >.gitignore <<'EOF'
__pycache__/
.pytest_cache/
EOF
git add -A
git commit -qm base
tribunal run --effort quick 'Make all the failing tests pass'
