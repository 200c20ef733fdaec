"""Has unittest report each test and subtest, whichever script or framework starts it."""

import os
import re
import sys

from tribunal_results import Results, focus, label

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

_FOLDER = "TRIBUNAL_UNITTEST"
_NOT_LOADED = re.compile(r"unittest\.loader\.(?:_FailedTest|ModuleSkipped)\.(.+)")
_OF_A_GROUP = re.compile(r"(\w+) \((.+)\)$")
_IN_SETUP = re.compile(r"(?m)^  File .*, in (setUp|asyncSetUp|_pre_setup)$")


def _is_outermost() -> bool:
    """A runner that a test starts, here or in a child, is the subject of that test."""
    return _FOLDER in os.environ and "PYTEST_CURRENT_TEST" not in os.environ


def _named(identity: str) -> "tuple[str, str]":
    module = _NOT_LOADED.match(identity)
    if module:
        return module.group(1), ""
    place, _, name = identity.rpartition(".")
    suite, _, group = place.rpartition(".")
    return suite, "%s::%s" % (group, name)


def _is_suite(test: "Any") -> bool:
    return hasattr(test, "__iter__") and hasattr(test, "_tests")


def _cases(test: "Any") -> "Iterator[Any]":
    if _is_suite(test):
        for inner in test:
            yield from _cases(inner)
    elif hasattr(test, "id"):
        yield test


def _narrow(suite: "Any", chosen: "Any") -> None:
    names = {(test["suite"], test["name"].split("[")[0]) for test in chosen["tests"]}
    # A module's or a class's own failure stands for all of its tests.
    whole = {module for module, name in names if not name or name.endswith("Module")}
    classes = {(module, name.split("::")[0]) for module, name in names if name.endswith("Class")}

    def is_wanted(test: "Any") -> bool:
        module, name = _named(test.id())
        if not name:
            return any((wanted + ".").startswith(module + ".") for wanted, _ in names)
        file = getattr(sys.modules.get(module), "__file__", None) or ""
        return (
            (module, name.split("[")[0]) in names
            or (module, name.split("::")[0]) in classes
            or any((module + ".").startswith(wanted + ".") for wanted in whole)
            or os.path.abspath(file) in chosen["test_files"]
        )

    def prune(test: "Any") -> bool:
        if not _is_suite(test):
            return not hasattr(test, "id") or is_wanted(test)
        unwanted = {id(inner) for inner in test if not prune(inner)}
        test._tests = [inner for inner in test._tests if id(inner) not in unwanted]
        return True

    prune(suite)


class _Run:
    def __init__(self, result: "Any", planned: "list[str]") -> None:
        self.result, self.planned = result, planned
        self.folder = os.environ.pop(_FOLDER)
        self.results = Results()
        # By each one's `id`. It is held too, so that no other gets that.
        self.subtests: "dict[int, tuple[Any, str, str]]" = {}

    def name(self, test: "Any") -> "tuple[str, str]":
        if not hasattr(test, "test_case"):
            return _named(test.id())
        if id(test) not in self.subtests:
            suite, name = _named(test.test_case.id())
            name = self.results.subtest(suite, name, label(test._message, test.params))
            self.subtests[id(test)] = test, suite, name
        return self.subtests[id(test)][1:]

    def set(self, test: "Any", status: str, message: str = "") -> None:
        group = None if hasattr(test, "test_case") else _OF_A_GROUP.match(test.id())
        if not group:
            suite, name = self.name(test)
            return self.results.set(suite, name, status, message, bool(_IN_SETUP.search(message)))
        step, place = group.groups()
        is_setup = step.startswith("setUp")
        held_up = [it for it in self.planned if is_setup and it.startswith(place + ".")]
        for identity in held_up or [place + ("." if "Class" in step else "..") + step]:
            suite, name = _named(identity)
            self.results.set(suite, name, status, message, is_setup and status == "failed")

    def end(self) -> None:
        result = self.result
        for test, why in result.skipped + [(test, "") for test, _ in result.expectedFailures]:
            self.set(test, "skipped", why)
        surprises = [(test, "it was expected to fail") for test in result.unexpectedSuccesses]
        for test, why in result.errors + result.failures + surprises:
            self.set(test, "failed", why)
        for suite, name in map(_named, self.planned if result.shouldStop else []):
            if (suite, name) not in self.results.tests:
                self.results.set(suite, "", "failed", "the run stopped before its end", True)
        self.results.write(self.folder, "unittest")
        os.environ[_FOLDER] = self.folder


def watch(runner: "Any") -> None:
    """`runner` is the module `unittest.runner`."""
    result_class, run_all = runner.TextTestResult, runner.TextTestRunner.run
    start_test, add_subtest = result_class.startTest, result_class.addSubTest
    add_skip, print_errors = result_class.addSkip, result_class.printErrors
    runs: "list[_Run]" = []
    planned: "list[str]" = []

    def run(self: "Any", test: "Any") -> "Any":
        if _is_outermost():
            chosen = focus(os.environ[_FOLDER])
            if chosen:
                _narrow(test, chosen)
            planned[:] = [case.id() for case in _cases(test)]
            self.failfast = False
        return run_all(self, test)

    def own(result: "Any") -> "list[_Run]":
        if _is_outermost():
            runs[:] = [_Run(result, planned[:])]
        return [it for it in runs if it.result is result]

    def start(result: "Any", test: "Any") -> None:
        for it in own(result):
            it.set(test, "passed")
        start_test(result, test)

    def subtest(result: "Any", test: "Any", row: "Any", error: "Any") -> None:
        for it in own(result):
            it.set(row, "passed")
        add_subtest(result, test, row, error)

    def skip(result: "Any", test: "Any", reason: str) -> None:
        # At once, so that a subtest gets its number in its turn.
        for it in own(result):
            it.set(test, "skipped")
        add_skip(result, test, reason)

    def end(result: "Any") -> None:
        print_errors(result)
        for it in own(result):
            it.end()
            del runs[:], planned[:]

    runner.TextTestRunner.run = run
    result_class.startTest, result_class.addSubTest = start, subtest
    result_class.addSkip, result_class.printErrors = skip, end
