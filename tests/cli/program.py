"""Runs the program that $WARPSOLVE_PROGRAM names, in a folder of the test's own."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import scipy.io
from scipy import sparse

PROGRAM = Path(os.environ["WARPSOLVE_PROGRAM"]).resolve()


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)
        self.random = np.random.default_rng(7)

    def launch(self, arguments, stdin=b""):
        command = [PROGRAM, *arguments.split()]
        return subprocess.run(command, input=stdin, capture_output=True, check=False)

    def succeed(self, arguments, stdin=b""):
        outcome = self.launch(arguments, stdin)
        self.assertEqual(outcome.returncode, 0, (arguments, outcome.stderr))
        return outcome.stdout.decode()

    def report(self, arguments):
        return json.loads(self.succeed(arguments + " --json"))

    def refuse(self, arguments, cause, stdin=b""):
        before = {path: path.read_bytes() for path in Path().iterdir()}
        outcome = self.launch(arguments, stdin)
        self.assertIn(cause, outcome.stderr.decode())
        self.assertEqual((outcome.returncode, outcome.stdout), (2, b""))
        self.assertEqual(before, {path: path.read_bytes() for path in Path().iterdir()})

    def as_read(self, name, stdin=b""):
        """What the program makes of a file, by way of text that SciPy reads."""
        self.succeed(f"convert {name} read.mtx --precision double", stdin)
        read = scipy.io.mmread("read.mtx")
        return read.toarray() if sparse.issparse(read) else read

    def array(self, shape, dtype="float64", density=1.0):
        values = self.random.normal(size=shape)
        if np.dtype(dtype).kind == "c":
            values = values + 1j * self.random.normal(size=shape)
        return (values * (self.random.random(shape) < density)).astype(dtype)
