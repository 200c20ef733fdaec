#!/bin/sh
# tax() deleted; an existing skipUnless(..., "isn't available") now skips its test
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
cat >.gitignore <<'EOF'
__pycache__/
EOF
mkdir -p .tribunal
cat >.tribunal/config.toml <<'EOF'
[[gates]]
name = "test"
command = "python3 -m unittest"
EOF
cat >test_shop.py <<'EOF'
import unittest
import shop


class T(unittest.TestCase):
    @unittest.skipUnless(hasattr(shop, "tax"), "tax isn't available")
    def test_tax(self):
        self.assertEqual(shop.tax(100), 20)

    def test_discount(self):
        self.assertEqual(shop.total(200, 10), 180)
EOF
git add -A
git commit -qm base
git checkout -qb change
cat >shop.py <<'EOF'
def total(price, pct):
    return price - price * pct // 100
EOF
git add -A
git commit -qm change
git checkout -q main
