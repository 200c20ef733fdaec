"""What the reporters for unittest and pytest share."""

import json
import os
import re
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Results:
    """A result for each test and subtest, in the form that Tribunal stores."""

    def __init__(self) -> None:
        self.tests: "dict[tuple[str, str], dict[str, Any]]" = {}
        self.labels: "dict[tuple[str, str], int]" = {}

    def set(
        self, suite: str, name: str, status: str, message: str = "", in_setup: bool = False
    ) -> None:
        """A test's first failure stands."""
        if self.tests.get((suite, name), {}).get("status") != "failed":
            result = {"status": status, "message": message, "in_setup": in_setup}
            self.tests[suite, name] = dict(result, suite=suite, name=name)

    def subtest(self, suite: str, name: str, label: str) -> str:
        """Its name. Those with the same label are numbered."""
        name = "%s[%s" % (name, label)
        count = self.labels[suite, name] = self.labels.get((suite, name), 0) + 1
        return name + ("]" if count == 1 else " #%d]" % count)

    def write(self, folder: str, runner: str) -> None:
        name = "%f-%d.%s.tests.json" % (time.time(), os.getpid(), runner)
        text = json.dumps(list(self.tests.values()), ensure_ascii=False)
        with open(os.path.join(folder, name), "w", encoding="utf-8", errors="replace") as file:
            file.write(text)


def label(message: "Any", parameters: "Any") -> str:
    """Without addresses, which differ from run to run."""
    words = [] if message is None or type(message) is object else [_shown(message)]
    words += ["%s=%s" % (key, _shown(value)) for key, value in parameters.items()]
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(", ".join(words).split()))[:200]


def _shown(value: "Any") -> str:
    try:
        return str(value)
    except Exception:
        return type(value).__name__


def focus(folder: str) -> "Any":
    """The tests that are to run, or None for all."""
    try:
        with open(os.path.join(folder, "focus.json"), encoding="utf-8") as file:
            return json.load(file)
    except OSError:
        return None
