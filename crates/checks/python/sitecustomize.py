"""Points editable installs at the tree under test instead of the user's checkout.

Python imports this after the `.pth` files through which such installs work.
"""

import importlib.machinery
import importlib.util
import os
import sys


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


def _run_the_hidden_one() -> None:
    here = os.path.dirname(__file__)
    others = [path for path in sys.path if path != here and path != os.getcwd()]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if "TRIBUNAL_TREE" in os.environ:
    _redirect(os.environ["TRIBUNAL_USERS_TREE"], os.environ["TRIBUNAL_TREE"])
_run_the_hidden_one()
