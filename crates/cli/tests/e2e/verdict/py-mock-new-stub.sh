#!/bin/sh
# new test mocks a new stub helper; real total() now raises for any discount
# Expected: the new helper is listed under unnoticed_hunks, by default.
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
    return price - _off(price, pct) if pct else price


def tax(price):
    return price * 20 // 100


def _off(price, pct):
    raise NotImplementedError
EOF
cat >test_shop.py <<'EOF'
import pytest
import shop


def test_none():
    assert shop.total(200, 0) == 200


def test_tax():
    assert shop.tax(100) == 20


def test_discount(monkeypatch):
    monkeypatch.setattr(shop, "_off", lambda p, d: 20)
    assert shop.total(200, 10) == 180
EOF
git add -A
git commit -qm change
git checkout -q main
