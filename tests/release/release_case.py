"""The release's JSON, and ways to run the program."""

import json

import numpy as np
import server
from problems import problem
from scipy import sparse

NUMBER = (int, float)
NULL = type(None)


def keys(kind, names):
    return dict.fromkeys(names.split(), kind)


PLACE = keys(str, "backend device plan scalar") | keys(int, "ranks rows cols nnz matrix_bytes")
MATRIX = PLACE | {
    **keys(str, "file format field symmetry"),
    "dtype": (str, NULL),
    "frobenius_norm": NUMBER,
    "row_lengths": keys(NUMBER, "min median mean max empty"),
}
COLUMN = {
    **keys(str, "status method"),
    **keys((str, NULL), "stopped_by abandoned_method"),
    **keys(NUMBER, "rhs_norm residual_norm normal_residual_norm solution_norm"),
    **keys((*NUMBER, NULL), "matrix_norm condition_estimate"),
    "warnings": list,
    "iterations": int,
    "objective": keys(NUMBER, "total misfit damping l1"),
}
SOLVE = {
    **PLACE,
    **COLUMN,
    **keys(str, "rhs precondition"),
    **keys(list, "promoted rounded"),
    "tolerance": NUMBER,
    "problem": keys(NUMBER, "damp l1 cones") | keys((*NUMBER, str, NULL), "weights lower upper noise"),
    "seconds": keys(NUMBER, "read setup solve"),
}


class Case(server.Case):
    def setUp(self):
        super().setUp()
        self.use("tall")

    def use(self, name):
        self.a, self.b = problem(name)
        sparse.save_npz("A.npz", sparse.csr_matrix(self.a))
        np.save("b.npy", self.b)

    def output(self, arguments, code=0):
        outcome = self.run_program(arguments)
        self.assertEqual(outcome.returncode, code, f"{arguments}: {outcome.stderr}")
        return outcome.stdout

    def report(self, arguments, code=0):
        return json.loads(self.output(f"{arguments} --json", code))

    def assert_keys(self, found, shape):
        """Later versions may add others. A list in `shape` holds the shape of each of its elements."""
        for key, kind in shape.items():
            self.assertIn(key, found)
            if isinstance(kind, dict):
                self.assert_keys(found[key], kind)
            elif isinstance(kind, list):
                self.assertTrue(found[key], key)
                for element in found[key]:
                    self.assert_keys(element, kind[0])
            else:
                self.assertIsInstance(found[key], kind, key)

    def assert_has(self, found, **expected):
        self.assertEqual({key: found[key] for key in expected}, expected)
