#!/bin/sh
# Expected: failed, as the subtest [day] passes on main and fails on broken.
#
set -eu
start() { git init -q -b main .; git config user.name Test; git config user.email test@example.invalid; }
save() { git add -A; git commit -qm "$1"; }
start
echo __pycache__/ > .gitignore
printf 'def plural(word):\n    return word + "s"\n' > words.py
cat > test_words.py <<'E'
import unittest

from words import plural


class Words(unittest.TestCase):
    def test_table(self):
        for one, many in [("cat", "cats"), ("day", "days"), ("mouse", "mice")]:
            with self.subTest(one):
                self.assertEqual(plural(one), many)

    def test_dog(self):
        self.assertEqual(plural("dog"), "dogs")
E
save start
git checkout -qb broken
printf 'def plural(word):\n    return word[:-1] + "ies" if word.endswith("y") else word + "s"\n' > words.py
printf '\n    def test_city(self):\n        self.assertEqual(plural("city"), "cities")\n' >> test_words.py
save "cities, but also daies"
git checkout -q main
