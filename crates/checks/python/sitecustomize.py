"""Python imports this at its start, in Tribunal's checkouts.

In an environment of the user's, it points editable installs at the tree under test. In a test
gate, it has unittest report each test, whichever script or framework starts it.
"""

import importlib.machinery
import importlib.util
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _moved(path: str, old: str, new: str) -> str:
    real = os.path.realpath(path)
    inside = real == old or real.startswith(old + os.sep)
    environment = os.path.realpath(sys.prefix) + os.sep
    if not inside or real.startswith((new, environment)) or "site-packages" in real:
        return path
    return new + real[len(old) :]


def _redirect(old: str, new: str) -> None:
    sys.path[:] = [_moved(path, old, new) if path else path for path in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping = getattr(module, "MAPPING", {})
            mapping.update({key: _moved(path, old, new) for key, path in mapping.items()})


def _put_before_packages(source: str) -> None:
    """An installed copy of the project must not come first; the standard library must."""
    packages = (at for at, path in enumerate(sys.path) if path.endswith("-packages"))
    sys.path.insert(next(packages, len(sys.path)), source)


def _report_from(result_class: "Any") -> None:
    start_test, print_errors = result_class.startTest, result_class.printErrors
    outermost: "list[Any]" = []
    started: "list[str]" = []

    def name(test: "Any") -> str:
        return str(getattr(test, "test_case", test).id())

    def start(result: "Any", test: "Any") -> None:
        # A runner that a test starts, here or in a child, is the subject of that test.
        if "TRIBUNAL_UNITTEST" in os.environ and "PYTEST_CURRENT_TEST" not in os.environ:
            outermost[:] = [result, os.environ.pop("TRIBUNAL_UNITTEST")]
        if outermost and outermost[0] is result:
            started.append(name(test))
        start_test(result, test)

    def end(result: "Any") -> None:
        print_errors(result)
        if not outermost or outermost[0] is not result:
            return
        import json
        import time

        os.environ["TRIBUNAL_UNITTEST"] = folder = outermost[1]
        surprises = [(test, "it was expected to fail") for test in result.unexpectedSuccesses]
        skipped = result.skipped + result.expectedFailures
        report = {
            "started": started,
            "skipped": [name(test) for test, _ in skipped if not hasattr(test, "test_case")],
            "failed": [[name(it), why] for it, why in result.errors + result.failures + surprises],
        }
        with open(os.path.join(folder, "%f.unittest.tests.json" % time.time()), "w") as file:
            json.dump(report, file)
        del outermost[:], started[:]

    result_class.startTest, result_class.printErrors = start, end


class _UnittestWatcher:
    """Waits for unittest's import, since to import it here would slow every Python process."""

    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "Any":
        if name != "unittest.runner":
            return None
        spec: "Any" = importlib.machinery.PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_report(module: "Any") -> None:
            execute(module)
            _report_from(module.TextTestResult)

        spec.loader.exec_module = execute_and_report
        sys.meta_path.remove(self)
        return spec


def _run_the_hidden_one() -> None:
    here = os.path.dirname(__file__)
    others = [path for path in sys.path if path != here and path != os.getcwd()]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if "TRIBUNAL_TREE" in os.environ:
    _redirect(os.environ["TRIBUNAL_USERS_TREE"], os.environ["TRIBUNAL_TREE"])
if "TRIBUNAL_SOURCE" in os.environ:
    _put_before_packages(os.environ["TRIBUNAL_SOURCE"])
if "TRIBUNAL_UNITTEST" in os.environ:
    sys.meta_path.insert(0, _UnittestWatcher())
_run_the_hidden_one()
