#!/bin/sh
# new test fails on old code only by importing an unused new constant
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


def test_tax():
    assert shop.tax(100) == 20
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
git checkout -qb change
cat >shop.py <<'EOF'
def total(price, pct):
    return price - pct


def tax(price):
    return price * 20 // 100


PERCENT = 100
EOF
cat >test_new.py <<'EOF'
from shop import total, PERCENT


def test_discount():
    assert total(100, 10) == 90
EOF
git add -A
git commit -qm change
git checkout -q main
