"""warpsolve-mpi against warpsolve solve, which are beside each other at $WARPSOLVE_PROGRAM."""

import gzip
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
CORPUS = Path(os.environ.get("WARPSOLVE_CORPUS", Path(__file__).resolve().parents[3] / "shared/corpus"))


def launch(ranks, arguments):
    start = [os.environ.get("WARPSOLVE_MPIRUN", "mpirun"), "-n", str(ranks), f"{PROGRAM}-mpi"]
    command = [*(start if ranks else [PROGRAM, "solve"]), *arguments.split()]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300, check=False
    )


class Program(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)
        random = np.random.default_rng(3)
        scipy.io.mmwrite(
            "A.mtx", sparse.coo_matrix(random.normal(size=(50, 12)) * (random.random((50, 12)) < 0.5))
        )
        np.save("B.npy", random.normal(size=(50, 2)))
        np.save("w.npy", random.random(50))

    def solve(self, ranks, arguments):
        outcome = launch(ranks, f"{arguments} -o x.npy --json --verify")
        self.assertEqual(outcome.returncode, 0, outcome.stderr)
        return json.loads(outcome.stdout), np.load("x.npy")

    def compare(self, all_ranks, arguments):
        expected, x = self.solve(0, arguments)
        for ranks in all_ranks:
            with self.subTest(ranks=ranks, arguments=arguments):
                report, found = self.solve(ranks, arguments)
                self.assertLessEqual(np.linalg.norm(found - x), 1e-6 * np.linalg.norm(x))
                self.assertEqual((report.keys(), report["ranks"]), (expected.keys(), ranks))
                for key in ("status", "method", "rows", "cols", "nnz", "scalar", "problem"):
                    self.assertEqual(report[key], expected[key])
                verdicts = {check["name"]: check["verdict"] for check in report["verification"]["checks"]}
                self.assertEqual((verdicts["residual_norm"], verdicts["status"]), ("passed", "passed"))

    @unittest.skipUnless(CORPUS.exists(), "no corpus")
    def test_published_matrices(self):
        Path("matrices").symlink_to(CORPUS.resolve() / "matrices")
        Path("well1033.mtx").write_bytes(gzip.decompress(Path("matrices/well1033.mtx.gz").read_bytes()))
        for arguments in (
            "well1033.mtx matrices/well1033_b.mtx.gz",
            "matrices/young1c.mtx --method lsqr",
            "matrices/gent113.mtx --method cgls",
            "matrices/gent113.mtx --method landweber",
        ):
            self.compare((1, 2, 3, 5), arguments)

    def test_terms_and_columns(self):
        self.compare((1, 2, 3, 5), "A.mtx B.npy --weights w.npy --damp 0.3 --precondition diagonal")
        self.compare((3,), "A.mtx B.npy --weights sirt --lower 0 --l1 0.01 --history h.csv --plot h.svg")
        self.compare((3,), "A.mtx --iterations 30 --precondition diagonal --momentum 0.5")

    def test_imaging_terms_that_run(self):
        np.save("x0.npy", np.arange(12.0).reshape(3, 4))
        self.compare((3,), "A.mtx B.npy --weights rows --noise 3.1,3.2 --shape 3,4 --x0 x0.npy")
        arguments = "A.mtx B.npy --shape 3,4 --tv 0.5 --lower 0 --tol 1e-9"
        report, x = self.solve(3, arguments)
        np.testing.assert_allclose(x, self.solve(0, arguments)[1], atol=1e-6)
        self.assertEqual(report["verification"]["verdict"], "passed")

    def test_imaging_terms_that_are_refused_by_name(self):
        np.save("p.npy", np.ones(12))
        np.save("W.npy", np.ones((50, 2)))
        np.save("C.npy", np.ones(50, complex))
        for arguments, name in {
            "C.npy --real": "real",
            "B.npy --prior p.npy --damp 1": "prior",
            "B.npy --shape 12 --smooth 1": "smooth",
            "B.npy --damp gcv": "damp",
            "B.npy --dampings 1,2": "dampings",
            "B.npy --weights W.npy": "weights",
            "B.npy --method sirt --subsets 2": "sirt",
            "B.npy --method mlem": "mlem",
        }.items():
            with self.subTest(arguments):
                outcome = launch(2, f"A.mtx {arguments} -o x.npy")
                self.assertEqual((outcome.returncode, Path("x.npy").exists()), (2, False))
                self.assertRegex(outcome.stderr, f"error: .*{name}.* over MPI")

    def test_more_ranks_than_rows(self):
        scipy.io.mmwrite("S.mtx", np.array([[2.0, 1], [1, 3]]), symmetry="symmetric")
        np.testing.assert_allclose(self.solve(5, "S.mtx")[1].ravel(), 1)

    def test_no_answer_is_said_once_and_keeps_the_iterate(self):
        outcome = launch(3, "A.mtx --max-iterations 2 -o x.npy")
        self.assertEqual((outcome.returncode, outcome.stderr.count("not converged")), (1, 1))
        self.assertEqual(np.load("x.npy").size, 12)

    def test_bad_input_is_said_once_and_writes_nothing(self):
        text = Path("A.mtx").read_text()
        Path("bad.mtx").write_text(text[: text.rindex(" ")] + " x\n")
        Path("A.mtx.gz").write_bytes(gzip.compress(text.encode()))
        for arguments, cause in {
            "bad.mtx -o x.npy": f"line {len(text.splitlines())}",
            "A.mtx.gz -o x.npy": "plain .mtx",
            "A.mtx - -o x.npy": "not a pipe",
            "A.mtx --method cg -o x.npy": "does not run over MPI",
            "A.mtx -o missing/x.npy": "missing",
            "A.mtx --bogus -o x.npy": "--bogus",
        }.items():
            with self.subTest(arguments):
                outcome = launch(3, arguments)
                self.assertEqual((outcome.returncode, outcome.stdout), (2, ""))
                self.assertEqual(outcome.stderr.count("warpsolve: error"), 1)
                self.assertIn(cause, outcome.stderr)
                self.assertFalse(Path("x.npy").exists())

    def test_ranks_with_other_files_or_arguments_are_refused(self):
        np.save("other.npy", np.load("B.npy") + 1)
        Path("other.mtx").write_text(Path("A.mtx").read_text().replace("7", "8"))
        for second, cause in {
            "A.mtx other.npy": "B is not the same",
            "other.mtx B.npy": "not the same file",
            "A.mtx B.npy --verify": "only some ranks",
            "A.mtx B.npy --help": "only some ranks",
            "A.mtx B.npy --thread 2": "--thread",
            "A.mtx B.npy --damp 1": "the ranks differ",
        }.items():
            with self.subTest(second):
                outcome = launch(1, f"A.mtx B.npy : -n 1 {PROGRAM}-mpi {second}")
                self.assertEqual((outcome.returncode, outcome.stdout), (2, ""))
                self.assertIn(cause, outcome.stderr)
