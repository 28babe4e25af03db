"""A named method, a fixed count and a noise stop give the iterates that they gave."""

import json

import numpy as np
from problems import assert_same_iterate, recorded_solves
from release_case import Case


class Iterates(Case):
    def test_each_recorded_solve(self):
        for recorded in recorded_solves():
            flags = " ".join(f"--{name} {value}" for name, value in recorded["options"].items())
            with self.subTest(problem=recorded["problem"], flags=flags):
                self.use(recorded["problem"])
                outcome = self.run_program(f"solve A.npz b.npy -o x.npy {flags} --json")
                report = json.loads(outcome.stdout)
                self.assertEqual(outcome.returncode, int(report["status"] == "iteration_limit"))
                assert_same_iterate(
                    recorded, report["method"], report["status"], report["iterations"], np.load("x.npy")
                )
