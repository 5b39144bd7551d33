import os
import platform
import subprocess
import time


def timed(*command, statuses=(0,), **options):
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, **options)
    assert result.returncode in statuses, result.stderr.decode()
    return time.perf_counter() - start


def print_machine():
    print(
        f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores"
    )
