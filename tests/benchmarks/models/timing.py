"""The run time of our graph over that of stock's."""

import statistics
import time

from tests.benchmarks.models.subject import one_thread

_LEAST_PAIRS = 9


def time_ratio(stock, ours, feeds, seconds):
    """The median over pairs of runs, in turns, each on one thread."""
    sessions = [one_thread(path) for path in (stock, ours)]
    given = {session: feeds(session) for session in sessions}

    def spent(session):
        start = time.process_time()
        session.run(None, given[session])
        return time.process_time() - start

    ratios, deadline = [], time.monotonic() + seconds
    while len(ratios) < _LEAST_PAIRS or time.monotonic() < deadline:
        order = sessions[:: 1 if len(ratios) % 2 else -1]
        times = {session: spent(session) for session in order}
        ratios.append(times[sessions[1]] / times[sessions[0]])
    return statistics.median(ratios[1:])
