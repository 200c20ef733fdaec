"""Python imports this at its start, in Tribunal's checkouts.

In an environment of the user's, it points editable installs at the tree under test. In a test
gate, it adds Tribunal's reporters to unittest and pytest.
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


def _named_in_pth_files() -> "list[str]":
    """Python drops those that it does not find, and the sandbox hides the user's checkout."""
    lines = []
    for folder in filter(os.path.isdir, (it for it in sys.path if it.endswith("-packages"))):
        for name in sorted(it for it in os.listdir(folder) if it.endswith(".pth")):
            with open(os.path.join(folder, name), "rb") as file:
                lines += os.fsdecode(file.read()).splitlines()
    return [line for line in lines if line.startswith(os.sep)]


def _redirect(old: str, new: str) -> None:
    sys.path += [path for path in _named_in_pth_files() if not os.path.exists(path)]
    sys.path[:] = [_moved(path, old, new) if path else path for path in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping = getattr(module, "MAPPING", {})
            mapping.update({key: _moved(path, old, new) for key, path in mapping.items()})


def _put_before_packages(source: str) -> None:
    """An installed copy of the project must not come first; the standard library must."""
    packages = (at for at, path in enumerate(sys.path) if path.endswith("-packages"))
    sys.path.insert(next(packages, len(sys.path)), source)


def _report_from_unittest(runner: "Any") -> None:
    importlib.import_module("tribunal_unittest").watch(runner)


def _report_from_pytest(config: "Any") -> None:
    config.default_plugins += ("tribunal_pytest",)


class _Watcher:
    """Waits for a module's import, since to import it here would slow every Python process."""

    def __init__(self, name: str, then: "Any") -> None:
        self.name, self.then = name, then

    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "Any":
        spec: "Any" = name == self.name and importlib.machinery.PathFinder.find_spec(name, path)
        if not spec:
            return None
        execute = spec.loader.exec_module

        def execute_and_report(module: "Any") -> None:
            execute(module)
            # A test may have emptied the path.
            if os.path.dirname(__file__) in sys.path:
                self.then(module)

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
    sys.meta_path.insert(0, _Watcher("unittest.runner", _report_from_unittest))
if "TRIBUNAL_PYTEST" in os.environ:
    sys.meta_path.insert(0, _Watcher("_pytest.config", _report_from_pytest))
_run_the_hidden_one()
