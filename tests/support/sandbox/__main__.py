"""`python -m tests.support.sandbox`: serve the sandbox until interrupted."""

import argparse
import json
import signal

from tests.support.sandbox import Sandbox

parser = argparse.ArgumentParser(
    prog="python -m tests.support.sandbox", description=__doc__
)
parser.add_argument("--port", type=int, default=0, help="default: any free port")
port = parser.parse_args().port

stop = {signal.SIGINT, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, stop)
with Sandbox(port) as sandbox:
    print(json.dumps(sandbox.description()), flush=True)
    signal.sigwait(stop)
