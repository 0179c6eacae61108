"""Work in a child process."""

import math
import os
import time

import numpy as np
import psutil
import pytest

from omptrace import InputError
from omptrace.debugger.attach import declared_members_apart
from omptrace.debugger.process.jobs import Job
from omptrace.debugger.process.pool import job_pool


def test_a_pool_gives_results_and_errors_and_ends_a_hung_call():
    with job_pool(1) as pool:
        worker = pool.submit(os.getpid).result()
        assert worker != os.getpid()
        with pytest.raises(ValueError, match=r"math domain error|nonnegative"):
            pool.submit(math.sqrt, -1).result()
        pool.submit(time.sleep, 600)
    assert not psutil.pid_exists(worker)


def test_a_job_sends_large_arrays_whole_however_they_are_laid_out():
    grid = np.arange(60_000.0).reshape(200, 300)
    arrays = [grid, grid.T, grid[::2, ::3]]
    with Job(iter, arrays) as job:
        assert [each.tolist() for each in job.results()] == [each.tolist() for each in arrays]


def test_a_job_in_the_background_has_another_priority():
    with Job(time.sleep, 600) as job:
        job.set_background(True)
        assert psutil.Process(job.process.pid).nice() != psutil.Process().nice()
        job.set_background(False)  # Which the system may refuse.


def test_a_search_reports_a_worker_that_crashes(cli, model_file):
    done = cli("find", model_file("\nimport os; os._exit(1)"), "--where", "tie", "--workers", 1)
    assert (done.status, "ended without warning" in done.err) == (1, True)


def test_attaching_a_model_that_crashes_says_so_and_shows_its_prints(model_file, capfd):
    with pytest.raises(InputError, match="ended without warning"):
        declared_members_apart(model_file("\nimport os; print('loading'); os._exit(1)"))
    assert capfd.readouterr() == ("", "loading\n")
