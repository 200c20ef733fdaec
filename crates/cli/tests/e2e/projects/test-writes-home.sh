#!/bin/sh
# Needs python3 with pytest, and the sandbox. Use a scratch HOME: the test writes under ~/.local/share.
# Run:      tribunal verify broken --base main
# Expected: failed, naming test_remember. By hand pytest passes on main and fails on broken.
set -eu
start() { git init -q -b main .; git config user.name Test; git config user.email test@example.invalid; }
save() { git add -A; git commit -qm "$1"; }
start
echo __pycache__/ > .gitignore
printf '[pytest]\n' > pytest.ini
cat > notes.py <<'E'
from pathlib import Path


def add(a, b):
    return a - b


def remember(text):
    folder = Path.home() / ".local" / "share" / "notes-demo"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "last").write_text(text)
    return (folder / "last").read_text()
E
printf 'import notes\n\n\ndef test_zero():\n    assert notes.add(1, 0) == 1\n\n\ndef test_remember():\n    assert notes.remember("hi") == "hi"\n' > test_notes.py
save start
git checkout -qb broken
sed -e 's/a - b/a + b/' -e 's/read_text()/read_text().upper()/' notes.py > t && mv t notes.py
printf '\n\ndef test_add():\n    assert notes.add(2, 3) == 5\n' >> test_notes.py
save "fix add, break remember"
git checkout -q main
