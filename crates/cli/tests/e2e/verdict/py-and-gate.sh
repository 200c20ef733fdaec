#!/bin/sh
# `pytest && check` gate; pytest stays red, change breaks check
# Expected: not verified.
set -eu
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


def test_discount():
    assert shop.total(200, 10) == 180


def test_old():
    assert False
EOF
cat >pytest.ini <<'EOF'
[pytest]
EOF
cat >.gitignore <<'EOF'
__pycache__/
.pytest_cache/
EOF
cat >check_tax.py <<'EOF'
import shop
assert shop.tax(100) == 20
EOF
mkdir -p .tribunal
cat >.tribunal/config.toml <<'EOF'
[[gates]]
name = "test"
command = "python3 -m pytest && python3 check_tax.py"
EOF
git add -A
git commit -qm base
git checkout -qb change
cat >shop.py <<'EOF'
def total(price, pct):
    return price - price * pct // 100


def tax(price):
    return price * 25 // 100
EOF
git add -A
git commit -qm change
git checkout -q main
