"""Makes a virtual environment with the locked dependencies, for the actions to run in.

Run it as a script, with the environment's folder. It needs only the standard library.
"""

import os
import sys
import venv
from pathlib import Path

if __name__ == "__main__":
    folder, lock = Path(sys.argv[1]), Path(__file__).with_name("requirements.txt")
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-I", "-m", "pip", "--python", str(folder / "bin/python")]
    pip += ["install", "--quiet", "--disable-pip-version-check", "--no-compile"]
    # The lock is complete. An older pip that resolves it takes `pyjwt[crypto]` for unpinned.
    pip += ["--no-deps", "--only-binary", ":all:", "--require-hashes"]
    os.execv(sys.executable, [*pip, "--requirement", str(lock)])
