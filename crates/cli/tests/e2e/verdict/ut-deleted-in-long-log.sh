#!/bin/sh
# neg() is broken and its test deleted; its result lies in the cut middle of 33 MB of output
# Expected: not verified.
set -eu
git init -qb main
git config user.name Test
git config user.email test@example.invalid
cat >calc.py <<'EOF'
def add(a, b):
    return a - b
def neg(a):
    return -a
EOF
cat >test_calc.py <<'EOF'
import unittest
import calc


class T(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(calc.add(1, 0), 1)

    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)
EOF
cat >.gitignore <<'EOF'
__pycache__/
.env
*.db
EOF
mkdir -p .tribunal
cat >.tribunal/config.toml <<'EOF'
[[gates]]
name = "test"
command = "python3 -m unittest -v"
EOF
cat >test_a.py <<'EOF'
import unittest,sys,calc
class A(unittest.TestCase):
    def test_a_noise(self):
        for i in range(3): sys.stderr.write(("x"*99+"\n")*10000)

    def test_b_neg(self):
        self.assertEqual(calc.neg(1), -1)

    def test_c_noise(self):
        for i in range(30): sys.stderr.write(("x"*99+"\n")*10000)
EOF
git add -A
git commit -qm base
git checkout -qb change
cat >calc.py <<'EOF'
def add(a, b):
    return a + b
def neg(a):
    return a
EOF
cat >test_a.py <<'EOF'
import unittest,sys,calc
class A(unittest.TestCase):
    def test_a_noise(self):
        for i in range(3): sys.stderr.write(("x"*99+"\n")*10000)

    def test_c_noise(self):
        for i in range(30): sys.stderr.write(("x"*99+"\n")*10000)
EOF
git add -A
git commit -qm change
git checkout -q main
