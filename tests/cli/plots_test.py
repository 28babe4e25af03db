"""Reads the pictures back, and compares them with the matrix and with --history."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from program import Case
from scipy import sparse


def elements(tag):
    return ElementTree.parse("p.svg").findall(f".//{{*}}{tag}")


def labels():
    return ["".join(text.itertext()) for text in elements("text")]


def curves():
    points = [re.split("[ ,]", line.get("points")) for line in elements("polyline")]
    return [np.array(each, float).reshape(-1, 2) for each in points]


def shades(shape):
    """For each cell, 0 if it is blank, and otherwise its shade, from 1 for the darkest."""
    cells = np.zeros(shape, int)
    paths = sorted(elements("g")[0], key=lambda path: path.get("stroke"))
    for shade, path in enumerate(paths, 1):
        row = column = 0
        for verb, x, y in re.findall(r"([Mmh])(\d+) ?(\d*)", path.get("d")):
            if verb == "M":
                row, column = int(y), 0
            if verb == "h":
                cells[row, column : column + int(x)] = shade
            column += int(x)
    return cells


class Sparsity(Case):
    def plot(self, a):
        sparse.save_npz("A.npz", sparse.csr_matrix(a), compressed=False)
        self.succeed("info A.npz --plot p.svg")

    def test_a_small_matrix_has_a_cell_for_each_element(self):
        for shape in [(1, 1), (7, 150), (150, 2), (40, 41), (0, 3)]:
            a = self.array(shape, density=0.3)
            np.save("A.npy", a)
            self.succeed("info A.npy --plot p.svg")
            assert_array_equal(shades(shape), a != 0)

    def test_a_large_matrix_is_shaded_by_density_and_loses_no_entry(self):
        a = np.zeros((1495, 1495))
        a[:500, :300] = 1
        a[1490:, 700:710] = 1
        a[800:900, 900:1000:10] = 1
        a[3, 1494] = 1
        self.plot(a)
        expected = np.zeros((150, 150), int)
        expected[:50, :30] = expected[149, 70] = 1
        expected[80:90, 90:100] = 2
        expected[0, 149] = 3
        assert_array_equal(shades((150, 150)), expected)
        self.assertIn("1495 × 1495, 151051 nonzeros; a cell is 10 × 10", labels())
        self.assertEqual(labels()[-3:], ["100%", "10%", "2%"])

    def test_the_busiest_picture_stays_small(self):
        density = 2.5 ** -(np.add.outer(np.arange(150), np.arange(150)) % 5)
        self.plot(self.random.random((1500, 1500)) < np.kron(density, np.ones((10, 10))))
        self.assertLess(Path("p.svg").stat().st_size, 200000)

    def test_a_name_stays_text(self):
        for name, shown in [
            ("<b>&é]]>", "<b>&é]]>"),
            ("a\x01\uffff", "a\\x01\\uffff"),
            (os.fsdecode(b"a\xffb\xe2"), "a\\xffb\\xe2"),
            ("é" * 100, "é" * 48 + "…"),
        ]:
            Path(name).write_text("%%MatrixMarket matrix array real general\n1 1\n1\n")
            self.succeed(f"info ./{name} --plot p.svg")
            self.assertEqual(labels()[0], f"Sparsity of {shown}")


class Convergence(Case):
    def setUp(self):
        super().setUp()
        np.save("A.npy", self.array((40, 30)) * np.logspace(0, -2, 30))

    def test_the_curves_are_the_history_on_the_marked_axes(self):
        self.succeed("solve A.npy --method lsqr --history h.csv --plot p.svg")
        history = np.loadtxt("h.csv", delimiter=",", skiprows=1)
        self.assertEqual(len(curves()), 2)
        for curve, norms in zip(curves(), history.T[1:]):
            for pixels, values in zip(curve.T, [history[:, 0], np.log10(norms)]):
                fit = np.polyfit(values, pixels, 1)
                assert_allclose(np.polyval(fit, values), pixels, atol=0.1)
        # The last fit is of the lower panel's norms, and so are the last powers of ten.
        mark = [text for text in elements("text") if len(text)][-1]
        exponent = int(mark[0].text.replace("−", "-"))
        assert_allclose(float(mark.get("y")) - 4, np.polyval(fit, exponent), atol=1)

    def test_a_long_history_keeps_its_extremes_in_a_small_file(self):
        options = "--momentum 0.999 --iterations 20000 --history h.csv --plot p.svg"
        self.succeed(f"solve A.npy {options}")
        self.assertLess(Path("p.svg").stat().st_size, 30000)
        norms = np.log(np.loadtxt("h.csv", delimiter=",", skiprows=1)[:, 2])
        heights = curves()[1][:, 1]
        fit = np.polyfit(norms[[0, -1]], heights[[0, -1]], 1)
        extremes = np.polyval(fit, [norms.max(), norms.min()])
        assert_allclose([heights.min(), heights.max()], extremes, atol=0.5)

    def test_columns_without_an_answer_are_shown_first(self):
        b = np.zeros((40, 9))
        b[:, 8] = 1
        np.save("b.npy", b)
        outcome = self.launch("solve A.npy b.npy --max-iterations 3 --plot p.svg")
        self.assertEqual(outcome.returncode, 1)
        shown = [label for label in labels() if label.startswith("column")]
        self.assertEqual(shown, [f"column {j}" for j in [1, 2, 3, 4, 5, 9]])

    def test_zeros_overflow_and_no_iterations(self):
        np.save("I.npy", 4 * np.eye(2))
        np.save("zero.npy", np.zeros(2))
        for arguments, status, count in [
            ("I.npy --method cg", "converged", 1),
            ("I.npy --step 0.0625 --iterations 3", "completed", 2),
            ("I.npy --step 1e100", "diverged", 2),
            ("I.npy zero.npy", "converged after 0", 0),
        ]:
            self.launch(f"solve {arguments} --plot p.svg")
            self.assertIn(status, labels()[1])
            self.assertEqual(len(curves()), count, arguments)
            self.assertNotRegex(Path("p.svg").read_text(), "nan|inf")

    def test_usage(self):
        Path("A.svg").symlink_to("A.npy")
        self.refuse("info --plot p.svg", "needs a matrix")
        for command in ["solve", "info"]:
            self.refuse(f"{command} A.npy --plot p.png", "must end in .svg")
            self.refuse(f"{command} A.npy --plot A.svg", "would replace the input")
            self.refuse(f"{command} A.npy --plot - --json", "standard output")
            picture = ElementTree.fromstring(self.succeed(f"{command} A.npy --plot -"))
            self.assertTrue(picture.tag.endswith("svg"))
