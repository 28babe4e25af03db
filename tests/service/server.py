"""Runs `warpsolve serve` on a free loopback port.

$WARPSOLVE_PROGRAM names the program, and $WARPSOLVE_BACKEND the back end (cpu).
"""

import http.client
import io
import json
import os
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import numpy as np
import scipy.io
from scipy import sparse

PROGRAM = Path(os.environ["WARPSOLVE_PROGRAM"]).resolve()
BACKEND = os.environ.get("WARPSOLVE_BACKEND", "cpu")
PATIENCE = 60  # Seconds, for anything that should happen at once.
ENDLESS = "iterations=1e15"
NPY = {"Accept": "application/x-npy"}
BANNER = b"%%MatrixMarket matrix coordinate real general\n"


def saved(save, array):
    file = io.BytesIO()
    save(file, array)
    return file.getvalue()


def npy(array):
    return saved(np.save, array)


def npz(matrix):
    return saved(sparse.save_npz, sparse.csr_matrix(matrix))


def mtx(array):
    return saved(scipy.io.mmwrite, array)


def least_squares(a, b):
    return np.linalg.lstsq(a, b, rcond=None)[0]


def landweber(a, b, step, iterations):
    """Plain Landweber from zero, in closed form."""
    u, s, vh = np.linalg.svd(a, full_matrices=False)
    gain = -np.expm1(iterations * np.log1p(-step * s**2)) / s
    return vh.conj().T @ (gain * (u.conj().T @ b))


class Answer:
    def __init__(self, response):
        self.status = response.status
        self.headers = response.headers
        self.body = response.read()

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def x(self):
        assert self.status == 200, self.body
        if self.headers["Content-Type"] == "application/x-npy":
            return np.load(io.BytesIO(self.body))
        x = np.array(self.json["x"])
        return x @ [1, 1j] if "complex" in self.json["scalar"] and x.size else x


class Client(http.client.HTTPConnection):
    def answer(self):
        return Answer(self.getresponse())

    def call(self, method, path, body=None, headers=None):
        self.request(method, path, body, headers or {})
        return self.answer()


class RawClient:
    def __init__(self, connection):
        self.socket = connection

    def answer(self):
        response = http.client.HTTPResponse(self.socket)
        response.begin()
        return Answer(response)


class Server:
    def __init__(self, case, arguments, program, **options):
        self.case = case
        self.clients = []
        self.errors = Path(tempfile.mkdtemp(dir=".")).resolve() / "errors"
        command = [program, "serve", "--port", "0", "--backend", BACKEND, *arguments]
        with self.errors.open("wb") as errors:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, **options)
        case.addCleanup(self.clean_up)
        self.greeting = self.process.stdout.readline().decode()
        case.assertRegex(self.greeting, "^listening on http://", self.log())
        self.port = int(self.greeting.rpartition(":")[2])

    def log(self):
        return self.errors.read_text()

    def clean_up(self):
        """A clean exit is also the sanitizers' verdict."""
        try:
            if self.process.returncode is None:
                for client in self.clients:
                    client.close()
                self.process.terminate()
                self.expect_exit(0)
        finally:
            self.kill()
            self.process.stdout.close()

    def expect_exit(self, code):
        self.case.assertEqual(self.process.wait(PATIENCE), code, self.log())

    def kill(self):
        self.process.kill()
        self.process.wait()

    def client(self):
        client = Client("127.0.0.1", self.port, timeout=PATIENCE)
        self.clients.append(client)
        self.case.addCleanup(client.close)
        return client

    def raw(self, data=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        self.clients.append(connection)
        self.case.addCleanup(connection.close)
        connection.sendall(data)
        return RawClient(connection)

    def call(self, *request, **options):
        client = Client("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            return client.call(*request, **options)
        finally:
            client.close()

    def put(self, name, body):
        return self.call("PUT", f"/v1/matrices/{name}", body)

    def upload(self, name, matrix):
        answer = self.put(name, npz(matrix))
        self.case.assertIn(answer.status, (200, 201), answer.body)

    def solve(self, name, body, query="", headers=None):
        return self.call("POST", f"/v1/matrices/{name}/solve?{query}", body, headers)

    def begin_solve(self, name, body, query=""):
        client = self.client()
        client.request("POST", f"/v1/matrices/{name}/solve?{query}", body)
        return client

    def begin_endless(self, name, body, query=ENDLESS):
        """Returns once it is in the queue."""
        before = self.metric("queue_length")
        client = self.begin_solve(name, body, query)
        self.await_metric("queue_length", before + 1)
        return client

    def metric(self, name):
        lines = self.call("GET", "/metrics").body.decode().splitlines()
        samples = dict(line.split() for line in lines if not line.startswith("#"))
        return float(samples.get(f"warpsolve_{name}", 0))

    def await_metric(self, name, value):
        self.case.await_that(lambda: self.metric(name) == value)

    def memory(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.split("VmRSS:")[1].split()[0])


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        self.random = np.random.default_rng(7)
        self.a = self.array((30, 12))
        self.b = self.array(30)

    def serve(self, arguments="", program=PROGRAM, **options):
        return Server(self, arguments.split(), program, **options)

    def serve_a(self, arguments="", **options):
        server = self.serve(arguments, **options)
        server.upload("A", self.a)
        return server

    def run_program(self, arguments):
        command = [PROGRAM, *arguments.split()]
        return subprocess.run(command, capture_output=True, text=True, check=False, timeout=PATIENCE)

    def array(self, shape, dtype="float64"):
        values = self.random.normal(size=shape)
        if np.dtype(dtype).kind == "c":
            values = values + 1j * self.random.normal(size=shape)
        return values.astype(dtype)

    def await_that(self, holds):
        deadline = time.monotonic() + PATIENCE
        while not holds():
            self.assertLess(time.monotonic(), deadline, "it never happened")
            time.sleep(0.005)

    def assert_close(self, x, expected, tolerance=1e-8):
        self.assertEqual(np.shape(x), np.shape(expected))
        error = np.linalg.norm(x - np.asarray(expected))
        self.assertLessEqual(error, tolerance * np.linalg.norm(expected))

    def assert_serves(self, server, a=None, name="A"):
        a = self.a if a is None else a
        b = self.array(len(a))
        self.assert_close(server.solve(name, npy(b)).x, least_squares(a, b))

    def assert_refused(self, answer, status, code, cause=""):
        self.assertEqual(answer.status, status, answer.body[:500])
        self.assertEqual(answer.headers["Content-Type"], "application/json")
        self.assertEqual(answer.json["code"], code)
        self.assertIn(cause, answer.json["error"])

    def assert_will_not_start(self, arguments, cause):
        outcome = self.run_program(f"serve {arguments}")
        self.assertEqual((outcome.returncode, outcome.stdout), (2, ""))
        self.assertIn(cause, outcome.stderr)
        return outcome
