"""Files that the release wrote open whole."""

import shutil

import numpy as np
from problems import FIXTURES, stored
from release_case import Case

MATRICES = "A.mtx A.mtx.gz csr.npz csc.npz coo.npz compressed.npz C.npy F.npy C.npy.gz"
VECTORS = "x.mtx x.npy x.npz x.txt x.csv x.txt.gz"
COLUMNS = "columns.mtx columns.npy columns.npz columns.txt columns.csv"


class Files(Case):
    def each(self, names):
        for name in names.split():
            paths = sorted((FIXTURES / "outputs").glob(f"*-{name}"))
            self.assertTrue(paths, name)
            for path in paths:
                shutil.copy(path, name)
                yield name, path.name.partition("-")[0]

    def assert_holds(self, name, scalar, expected):
        # Text does not say its precision.
        is_text = ".np" not in name
        precision = "--precision single" if is_text and scalar in ("float32", "complex64") else ""
        self.output(f"convert {name} read.npy {precision}")
        np.testing.assert_array_equal(np.load("read.npy"), expected, f"{scalar}-{name}", strict=True)

    def test_matrices(self):
        for name, scalar in self.each(MATRICES):
            self.assert_holds(name, scalar, stored(scalar))

    def test_vectors(self):
        for name, scalar in self.each(VECTORS):
            self.assert_holds(name, scalar, stored(scalar)[:, 0])

    def test_several_columns(self):
        for name, scalar in self.each(COLUMNS):
            self.assert_holds(name, scalar, stored(scalar))

    def test_a_solve_continues_from_them(self):
        np.save("I.npy", np.eye(6))
        for name, scalar in self.each(VECTORS):
            np.save("b.npy", np.ones(6, scalar))
            self.output(f"solve I.npy b.npy --x0 {name} --iterations 1 --step 0.5 -o next.npy")
            self.assert_close(np.load("next.npy"), (stored(scalar)[:, 0] + 1) / 2, 1e-6)
