"""Measuring for the benchmarks. Peers run in turns, so that a busy machine slows both alike."""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from typing import Optional

from support.scripts import clean_environment

# A child's peak memory starts from its parent's, so a small process in between does the launching.
_PEAK_LAUNCHER = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(os.waitstatus_to_exitcode(status), usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
"""


@dataclass
class Row:
    job: str
    value: float
    unit: str
    at_most: Optional[float] = None
    at_least: Optional[float] = None
    detail: str = ""

    @property
    def met(self):
        return (self.at_most is None or self.value <= self.at_most) and (
            self.at_least is None or self.value >= self.at_least
        )


def median_seconds(*jobs, rounds=5):
    """The median wall time of each job, after one round of warming up."""
    times = [[] for _ in jobs]
    for _ in range(rounds + 1):
        for job, spent in zip(jobs, times):
            start = time.perf_counter()
            job()
            spent.append(time.perf_counter() - start)
    return [statistics.median(spent[1:]) for spent in times]


def process(*arguments, env=None, stdin=b"", codes=(0,)):
    """A job that runs a fresh interpreter with `arguments`."""
    environment = clean_environment(**{"PYTHONDONTWRITEBYTECODE": None, **(env or {})})

    def job():
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, env=environment, input=stdin, capture_output=True)
        assert done.returncode in codes, done.stderr.decode()
        return done

    return job


def peak_megabytes(*arguments, env=None, codes=(0,)):
    """Peak resident memory of a fresh interpreter run with `arguments`."""
    code, peak = process("-S", "-c", _PEAK_LAUNCHER, sys.executable, *arguments, env=env)().stdout.split()
    assert int(code) in codes, f"{arguments} exited with {int(code)}"
    return float(peak)
