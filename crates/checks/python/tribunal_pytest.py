"""A plugin that has pytest report each test and subtest, and run only the chosen ones."""

import os
import re
import traceback

import pytest
from tribunal_results import Results, focus, label

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NO_TESTS = 5
_ONLY_SUBTESTS = re.compile(r"(\A|\A\[gw.*\n)contains \d+ failed subtests?\Z")


def _named(node: str) -> "tuple[str, str]":
    file, _, rest = node.partition("::")
    path, bracket, parameters = rest.partition("[")
    parts = [part for part in path.split("::") if part != "()"]
    return file, "::".join(parts[-2:]) + bracket + parameters


def _function(name: str) -> str:
    return re.split(r"[\[@]", name)[0]


class _Reporter:
    def __init__(self, folder: str) -> None:
        self.folder, self.results = folder, Results()
        self.planned: "list[str]" = []

    def pytest_sessionstart(self, session: "Any") -> None:
        # A JUnit report then says that its tests are known already.
        for plugin in session.config.pluginmanager.get_plugins():
            if type(plugin).__name__ == "LogXML":
                plugin.add_global_property("tribunal-reported", "true")

    def pytest_collection_finish(self, session: "Any") -> None:
        self.planned = [item.nodeid for item in session.items]

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: "list[str]") -> None:
        self.planned = ids

    def pytest_collectreport(self, report: "Any") -> None:
        if not report.passed:
            self.results.set(_named(report.nodeid)[0], "", report.outcome, report.longreprtext)

    def pytest_runtest_logreport(self, report: "Any") -> None:
        suite, name = _named(report.nodeid)
        context, row = getattr(report, "context", None), getattr(report, "tribunal_row", None)
        if hasattr(context, "kwargs"):
            row = label(getattr(context, "msg", None), getattr(context, "kwargs", {}))
        if row is not None:
            name = self.results.subtest(suite, name, row)
        if report.failed and _ONLY_SUBTESTS.search(report.longreprtext):
            self.results.set(suite, name, "passed")
        elif report.failed:
            in_setup = report.when == "setup" or getattr(report, "tribunal_in_setup", False)
            self.results.set(suite, name, "failed", report.longreprtext, in_setup)
        elif report.skipped or (report.passed and report.when == "call"):
            why = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
            self.results.set(suite, name, report.outcome, why)

    def pytest_sessionfinish(self, session: "Any") -> None:
        only_lists = session.config.option.collectonly
        for suite, name in map(_named, [] if only_lists else self.planned):
            if (suite, name) not in self.results.tests and session.exitstatus != 0:
                self.results.set(suite, "", "failed", "pytest stopped before its end", True)
        if not hasattr(session.config, "workerinput"):
            self.results.write(self.folder, "pytest")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: "Any") -> "Any":
        report = (yield).get_result()
        frames = traceback.walk_tb(call.excinfo.tb) if call.excinfo and report.failed else []
        if any(frame.f_code.co_name in ("setUp", "asyncSetUp") for frame, _ in frames):
            report.tribunal_in_setup = True


class _Narrower:
    def __init__(self, chosen: "Any") -> None:
        self.names = {(test["suite"], _function(test["name"])) for test in chosen["tests"]}
        self.suites = {"/%s/" % suite for suite, _ in self.names}
        self.whole = tuple(suite + "/" for suite, name in self.names if not name)
        self.files = set(chosen["test_files"])

    def _ignores(self, path: str) -> "bool | None":
        is_wanted = path in self.files or any(suite in path + "/" for suite in self.suites)
        is_module = os.path.isfile(path) and os.path.basename(path) != "__init__.py"
        # To say False would overrule the project.
        return True if is_module and not is_wanted else None

    def ignore_since_7(self, collection_path: "Any") -> "bool | None":
        return self._ignores(str(collection_path))

    def ignore_before_7(self, path: "Any") -> "bool | None":
        return self._ignores(str(path))

    pytest_ignore_collect = ignore_since_7 if hasattr(pytest, "version_tuple") else ignore_before_7

    def pytest_collection_modifyitems(self, items: "list[Any]") -> None:
        def is_wanted(item: "Any") -> bool:
            suite, name = _named(item.nodeid)
            return (
                (suite, _function(name)) in self.names
                or (suite + "/").startswith(self.whole)
                or str(getattr(item, "path", None) or item.fspath) in self.files
            )

        items[:] = filter(is_wanted, items)

    def pytest_sessionfinish(self, session: "Any") -> None:
        if session.exitstatus == _NO_TESTS:
            session.exitstatus = 0


def _take_subtests(case: "Any") -> None:
    """Without these methods, unittest ends a test at its first failing subtest."""
    from _pytest.reports import TestReport

    def report(item: "Any", row: "Any", outcome: "Any", why: "Any") -> None:
        named: "Any" = {"tribunal_row": label(row._message, row.params)}
        made = TestReport(item.nodeid, item.location, {}, outcome, why, "call", **named)
        item.ihook.pytest_runtest_logreport(report=made)

    def add_subtest(item: "Any", _test: "Any", row: "Any", error: "Any") -> None:
        why = error and "".join(traceback.format_exception(*error))
        report(item, row, "failed" if error else "passed", why)

    def add_skip(item: "Any", test: "Any", reason: str) -> None:
        if hasattr(test, "test_case"):
            report(item, test, "skipped", (item.location[0], 0, reason))
        else:
            skip_whole(item, test, reason)

    skip_whole = case.addSkip
    case.addSubTest, case.addSkip, case.failfast = add_subtest, add_skip, False


@pytest.hookimpl(trylast=True)
def pytest_configure(config: "Any") -> None:
    folder = os.environ.get("TRIBUNAL_PYTEST", "")
    # A pytest that a test starts is that test's subject.
    is_ours = folder and "--junitxml" in os.environ.get("PYTEST_ADDOPTS", "")
    if not is_ours or "PYTEST_CURRENT_TEST" in os.environ:
        return
    config.option.maxfail = 0
    config.pluginmanager.register(_Reporter(folder))
    chosen = focus(folder)
    if chosen:
        config.pluginmanager.register(_Narrower(chosen))
    from _pytest.unittest import TestCaseFunction

    if not hasattr(TestCaseFunction, "addSubTest"):
        _take_subtests(TestCaseFunction)
