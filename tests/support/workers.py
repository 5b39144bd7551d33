"""Runs the jobs of a long sweep in forked processes, since a bad graph can kill one."""

import multiprocessing
import multiprocessing.connection
import os
import signal


def _serve(work, pipe, most_seconds):
    quiet = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(quiet, stream)
    while True:
        signal.alarm(most_seconds)
        job = pipe.recv()
        signal.alarm(most_seconds)
        pipe.send(work(*job))


def _start(work, most_seconds):
    ours, theirs = multiprocessing.Pipe()
    forking = multiprocessing.get_context("fork")
    process = forking.Process(target=_serve, args=(work, theirs, most_seconds))
    process.start()
    theirs.close()
    return ours, process


def in_workers(work, jobs, workers=None, jobs_a_process=300, most_seconds=60):
    """Yields each job with what `work(*job)` gave, or with None if its process died."""
    pending, busy = iter(jobs), {}

    def hand_out(pipe=None, process=None, done=0):
        job = next(pending, None)
        if process and (job is None or done >= jobs_a_process):
            process.kill()
            process.join()
            process, done = None, 0
        if job is not None:
            if process is None:
                pipe, process = _start(work, most_seconds)
            pipe.send(job)
            busy[pipe] = process, done + 1, job

    for _ in range(workers or os.cpu_count()):
        hand_out()
    try:
        while busy:
            for pipe in multiprocessing.connection.wait(list(busy)):
                process, done, job = busy.pop(pipe)
                try:
                    result = pipe.recv()
                except (EOFError, ConnectionError):
                    result, done = None, jobs_a_process
                hand_out(pipe, process, done)
                yield job, result
    finally:
        for process, *_ in busy.values():
            process.kill()
