#!/bin/sh
# breaks a test whose file imports a missing dependency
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
EOF
cat >pytest.ini <<'EOF'
[pytest]
EOF
cat >.gitignore <<'EOF'
__pycache__/
.pytest_cache/
EOF
cat >test_tax.py <<'EOF'
import yaml_not_installed
import shop


def test_tax():
    assert shop.tax(100) == 20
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
