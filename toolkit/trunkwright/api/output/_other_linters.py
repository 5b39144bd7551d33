"""Waits for the linters that lintrunner runs beside this one."""

import contextlib
import importlib.util
import time

_FLAG = "--after-other-linters"
# lintrunner writes a linter's patches just after that linter has ended.
_SECONDS_TO_WRITE = 0.25


def wait_for_other_linters(only_with: str | None = None) -> bool:
    """Wait for all, or those with this argument. Return False if there is no way to."""
    if importlib.util.find_spec("psutil") is None:
        return False
    import psutil

    line = [psutil.Process(), *psutil.Process().parents()]
    runner = next((p for p in line if p.name().startswith("lintrunner")), None)
    for other in runner.children() if runner else ():
        with contextlib.suppress(psutil.NoSuchProcess):
            # Two that both wait would do so for ever.
            if other in line or _FLAG in (command := other.cmdline()):
                continue
            if only_with is None or only_with in command:
                other.wait()
    time.sleep(_SECONDS_TO_WRITE if runner else 0)
    return True
