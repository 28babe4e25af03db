"""The release's commands, flags, exit codes and JSON keys. iterates_test.py has the methods."""

import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import scipy.io
from release_case import COLUMN, MATRIX, NULL, NUMBER, SOLVE, Case, keys
from scipy import sparse
from server import PATIENCE, PROGRAM, least_squares, mtx

SETUP = "--backend cpu --precision single --threads 1 --deterministic"
VERIFICATION = {
    **keys(NUMBER, "residual_norm normal_residual_norm"),
    "passed": bool,
    "checks": [keys(str, "name verdict note") | keys((*NUMBER, NULL), "figure allowance")],
}
WORKLOADS = """wide grid2d wide-large tall mri ct helmholtz powerlaw dense-small grid3d-small scattered
    dense-mid dense-tall dense-wide tall-short mri-fine ct-double grid2d-large powerlaw-wide mesh"""


def is_svg(name):
    return ElementTree.parse(name).getroot().tag == "{http://www.w3.org/2000/svg}svg"


class Solve(Case):
    def test_the_report_and_the_outputs(self):
        report = self.report("solve A.npz b.npy --output x.mtx --verify --history h.csv --plot h.svg")
        self.assert_keys(report, SOLVE | {"verification": VERIFICATION})
        self.assert_has(
            report, status="converged", stopped_by="normal_residual", rhs="given", tolerance=1e-10
        )
        self.assert_has(report, rows=20, cols=8, nnz=np.count_nonzero(self.a), scalar="float64", ranks=1)
        x = least_squares(self.a, self.b)
        self.assert_close(scipy.io.mmread("x.mtx")[:, 0], x)
        self.assertAlmostEqual(report["residual_norm"], np.linalg.norm(self.b - self.a @ x))
        checks = {check["name"] for check in report["verification"]["checks"]}
        self.assertLessEqual(
            {"solution_norm", "residual_norm", "normal_residual_norm", "status", "replay", "direct"}, checks
        )
        history = Path("h.csv").read_text().splitlines()
        self.assertEqual(history[0], "iteration,residual_norm,normal_residual_norm")
        self.assertEqual(len(history), 1 + report["iterations"])
        self.assertTrue(is_svg("h.svg"))

    def test_several_right_hand_sides(self):
        b = self.array((20, 2))
        np.save("B.npy", b)
        report = self.report("solve A.npz B.npy -o X.csv --history h.csv --verify")
        self.assert_keys(report, SOLVE | {"columns": [COLUMN | {"verification": VERIFICATION}]})
        self.assert_close(np.loadtxt("X.csv", delimiter=","), least_squares(self.a, b))
        self.assertRegex(Path("h.csv").read_text(), "^iteration,residual_norm,normal_residual_norm,column\n")

    def test_the_set_up_and_no_b(self):
        report = self.report(f"solve A.npz -o x.npy {SETUP}")
        self.assert_has(report, backend="cpu", scalar="float32", rhs="A*1", rounded=["A"], tolerance=1e-5)
        self.assert_close(np.load("x.npy"), np.ones(8), 1e-3)

    def test_files_as_options(self):
        w, x0, lower, upper = np.arange(20.0), np.full(8, 0.1), np.linspace(-1, 0.1, 8), np.full(8, 0.2)
        for name, values in {"w": w, "x0": x0, "lower": lower, "upper": upper}.items():
            np.savetxt(f"{name}.txt", values)
        files = "--weights w.txt --x0 x0.txt --lower lower.txt --upper upper.txt"
        report = self.report(f"solve A.npz b.npy {files} --iterations 1 --step 1e-3 -o x0.txt")
        self.assert_has(report, step=1e-3, status="completed")
        self.assert_has(report["problem"], weights="given", lower="given", upper="given")
        moved = x0 + 1e-3 * self.a.T @ (w * (self.b - self.a @ x0))
        self.assert_close(np.loadtxt("x0.txt"), np.clip(moved, lower, upper))

    def test_cones(self):
        for name, values in {"I": np.eye(2), "b": [0.0, 1], "sizes": [2]}.items():
            np.save(name, values)
        self.assert_has(self.report("solve I.npy b.npy --cones sizes.npy -o x.npy")["problem"], cones=1)
        self.assert_close(np.load("x.npy"), [0.5, 0.5])

    def test_the_defaults_by_name(self):
        names = "--method auto --backend auto --step auto --momentum nesterov --lower -inf --upper inf"
        self.assertEqual(self.output(f"solve A.npz b.npy {names} --precision double --quiet -o x.npy"), "")
        self.assert_close(np.load("x.npy"), least_squares(self.a, self.b))

    def test_standard_input_and_output(self):
        command = [PROGRAM, "solve", "-", "b.npy", "-o", "-"]
        with open("x.mtx", "wb") as x:
            subprocess.run(
                command, input=mtx(self.a), stdout=x, stderr=subprocess.DEVNULL, check=True, timeout=PATIENCE
            )
        self.assert_close(scipy.io.mmread("x.mtx")[:, 0], least_squares(self.a, self.b))

    def test_exit_codes(self):
        for status, flags in {
            "iteration_limit": "--method lsmr --max-iterations 1",
            "time_limit": "--iterations 1e15 --time-limit 0.01",
            "diverged": "--step 100",
        }.items():
            self.assert_has(self.report(f"solve A.npz b.npy {flags} -o {status}.npy", 1), status=status)
            self.assertEqual(np.load(f"{status}.npy").shape, (8,))
        for arguments in ("solve", "solve absent.mtx", "solve A.npz --tol x", "solve A.npz --no-such-flag"):
            self.assertEqual(self.output(arguments, 2), "")
        with open("/dev/full", "wb") as full:
            outcome = subprocess.run(
                [PROGRAM, "solve", "A.npz"],
                stdout=full,
                stderr=subprocess.PIPE,
                check=False,
                timeout=PATIENCE,
            )
        self.assertEqual(outcome.returncode, 3, outcome.stderr)

    def test_gpu_back_ends_are_still_named(self):
        usable = self.report("info")["backends"]
        for backend in ("cuda", "cusparse"):
            outcome = self.run_program(f"solve A.npz --backend {backend}")
            self.assertEqual(outcome.returncode == 0, backend in usable, outcome.stderr)
            self.assertIn(backend, self.output("solve --help").split("--backend")[1].split()[0].split("|"))


class OtherCommands(Case):
    def test_help_and_version(self):
        self.assertRegex(self.output("--version"), r"^warpsolve \d+\.\d+\.\d+")
        for command in ("solve", "info", "generate", "convert", "barrier", "serve"):
            self.assertIn(command, self.output("-h"))
            self.assertIn(f"warpsolve {command}", self.output(f"{command} --help"))

    def test_info(self):
        machine = keys(list, "backends gpus") | {
            "version": str,
            "built_with_cuda": bool,
            "why_no_gpu": (str, NULL),
        }
        self.assert_keys(self.report("info"), machine | {"cpu": {"name": str, "threads": int}})
        report = self.report(f"info A.npz --plot A.svg {SETUP}")
        self.assert_keys(report, MATRIX)
        self.assert_has(
            report, file="npz", format="csr", dtype="float64", scalar="float32", field="real", rows=20
        )
        self.assertTrue(is_svg("A.svg"))

    def test_generate(self):
        self.output("generate grid2d --scale 0.01 --output G.mtx --rhs g.npy")
        self.assertEqual((scipy.io.mmread("G.mtx").shape, np.load("g.npy").shape), ((100, 100), (100,)))
        for name in WORKLOADS.split():
            self.output(f"generate {name} --scale 1e-5 -o {name}.npz")
            self.assertGreater(sparse.load_npz(f"{name}.npz").shape[0], 0, name)

    def test_convert(self):
        for layout in ("csr", "csc", "coo"):
            self.output(f"convert A.npz B.npz --layout {layout} --compress --drop-below 1 --threads 1")
            written = sparse.load_npz("B.npz")
            self.assertEqual(written.format, layout)
            self.assert_close(written.toarray(), self.a * (abs(self.a) >= 1), 0)
            with zipfile.ZipFile("B.npz") as archive:
                self.assertEqual(archive.getinfo("data.npy").compress_type, zipfile.ZIP_DEFLATED)
        for order in "CF":
            self.output(f"convert A.npz B.npy --order {order} --precision single")
            written = np.load("B.npy")
            self.assertTrue(written.flags[order])
            np.testing.assert_array_equal(written, self.a.astype("float32"), strict=True)

    def test_barrier(self):
        for name, values in {"x": [5.0, 3, 2, 0], "d": [0.0, 1, 0, 0], "sizes": [2, 2]}.items():
            np.save(name, values)
        report = self.report(
            "barrier x.npy --cone-size 2 -o v.npy --gradient g.npy --direction d.npy"
            " --convention log --backend auto"
        )
        self.assert_has(report, outside=0, first_outside=None, margin=2, max_step=2, cones=2, length=4)
        self.assert_has(report, scalar="float64", convention="log", backend="cpu")
        self.assert_keys(report, {"device": str})
        self.assertAlmostEqual(report["total"], -np.log(64))
        self.assert_close(np.load("v.npy"), -np.log([16, 4]))
        self.assert_close(np.load("g.npy"), [-0.625, 0.375, -1, 0])
        self.output(
            "barrier x.npy --cones sizes.npy --output v.npy --convention half-log"
            " --backend cpu --precision single --threads 1"
        )
        self.assert_close(np.load("v.npy"), -np.log([4, 2]), 1e-6)
        self.assert_has(self.report("barrier d.npy --cone-size 2"), total=None, outside=2, first_outside=0)
