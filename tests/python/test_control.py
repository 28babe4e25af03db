"""Threads, Ctrl-C, callbacks and lifetimes."""

import gc
import pickle
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from problems import assert_close, least_squares, problem, random
from scipy.sparse.linalg import LinearOperator

import warpsolve

ENDLESS = {"iterations": 10**15, "time_limit": 60}


def test_ctrl_c_from_another_thread_stops_a_solve_and_leaves_the_solver_whole():
    a, b = problem()
    solver = warpsolve.Solver(a)
    # The timer's thread can run only if the solve lets go of the GIL.
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    began = time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            timer.start()
            solver.solve(b, **ENDLESS)
    finally:
        timer.join()
        signal.signal(signal.SIGINT, previous)
    # An ignored signal would be raised too, once the time limit had ended the solve.
    assert time.monotonic() - began < ENDLESS["time_limit"]
    assert caught.traceback[-1].name == "_solve"
    assert_close(solver.solve(b).x, least_squares(a, b))


def test_threads_that_share_a_solver_get_their_own_answers():
    a, _ = problem()
    solver = warpsolve.Solver(a)
    sides = [random(60, seed=seed) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        for b, result in zip(sides, pool.map(solver.solve, sides), strict=True):
            assert_close(result.x, least_squares(a, b))


def test_stop_iteration_cancels_and_keeps_the_iterate():
    seen = []

    def watch(progress):
        seen.append(progress.iteration)
        if len(seen) == 3:
            raise StopIteration
        return True

    result = warpsolve.solve(*problem(), on_progress=watch, **ENDLESS)
    assert (result.status, result.iterations, len(seen)) == ("cancelled", seen[-1], 3)


def test_what_a_callback_raises_comes_through():
    a, b = problem()
    solver = warpsolve.Solver(a)
    with pytest.raises(ZeroDivisionError):
        solver.solve(b, on_progress=lambda progress: 1 / 0)
    with pytest.raises(ValueError, match="middle of a solve"):
        solver.solve(b, on_progress=lambda progress: solver.solve(b))
    assert solver.solve(b).has_answer


def test_an_operator_lives_as_long_as_its_solver_and_no_longer():
    a, b = problem()
    operator = LinearOperator(a.shape, a.dot, a.T.dot, dtype="float64")
    solver = operator.solver = warpsolve.Solver(operator)
    alive = weakref.ref(operator)
    del operator
    gc.collect()
    assert_close(solver.solve(b).x, least_squares(a, b))
    del solver
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("wrap", ["", "aslinearoperator"])
def test_python_exits_cleanly_while_a_daemon_thread_solves(wrap):
    program = f"""
import threading, time, numpy, warpsolve
from scipy.sparse.linalg import aslinearoperator
solver = warpsolve.Solver({wrap}(numpy.eye(50)))
def solve_for_ever():
    while True:
        solver.solve(numpy.ones(50), iterations=1000)
threading.Thread(target=solve_for_ever, daemon=True).start()
time.sleep(0.2)
"""
    outcome = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60, check=False)
    assert (outcome.returncode, outcome.stderr) == (0, b"")


def test_a_result_pickles_by_public_names_and_a_solver_says_why_it_does_not():
    a, b = problem()
    stored = pickle.dumps(warpsolve.solve(a, b))
    assert b"warpsolve._" not in stored
    assert_close(pickle.loads(stored).x, least_squares(a, b))
    with pytest.raises(TypeError, match="pass the matrix"):
        pickle.dumps(warpsolve.Solver(a))
