"""The imaging options, against NumPy."""

import itertools
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from program import Case


def differences(shape):
    """One matrix for each axis."""
    images = np.eye(np.prod(shape)).reshape(*shape, -1)
    return [
        np.diff(images, axis=axis, append=np.take(images, [-1], axis)).reshape(np.prod(shape), -1)
        for axis in range(len(shape))
    ]


def damped(a, b, damp, prior=0):
    return np.linalg.solve(a.conj().T @ a + damp**2 * np.eye(a.shape[1]), a.conj().T @ b + damp**2 * prior)


class Imaging(Case):
    def setUp(self):
        super().setUp()
        self.a = 1e3 * self.array((40, 24))
        self.b = self.a @ self.array(24) + 300 * self.array(40)
        np.save("A.npy", self.a)
        np.save("b.npy", self.b)

    def solve(self, arguments):
        report = self.report(f"solve {arguments} -o x.npy --verify --threads 1")
        return report, np.load("x.npy")

    def test_smoothness_and_a_prior_that_is_an_image(self):
        for shape, order in itertools.product([(4, 6), (2, 3, 4), (2, 3, 2, 2)], "CF"):
            with self.subTest(shape=shape, order=order):
                prior = self.array(shape)
                np.save("p.npy", np.asarray(prior, order=order))
                grid = ",".join(map(str, shape))
                report, x = self.solve(f"A.npy b.npy --shape {grid} --smooth 700 --damp 2000 --prior p.npy")
                d = np.vstack(differences(shape))
                a, b = np.vstack([self.a, 700 * d]), np.r_[self.b, np.zeros(len(d))]
                assert_allclose(x, damped(a, b, 2000, prior.ravel()), atol=1e-8)
                assert_allclose(report["objective"]["smooth"], np.sum((700 * d @ x) ** 2) / 2)
                assert_allclose(report["objective"]["damping"], np.sum((2000 * (x - prior.ravel())) ** 2) / 2)
                self.assertEqual(
                    (report["problem"]["shape"], report["problem"]["prior"]), ([*shape], "given")
                )
                self.assertEqual(report["verification"]["verdict"], "passed")

    def test_images_as_starts_and_bounds(self):
        np.save("B.npy", self.array((40, 3)))
        start, upper = self.array((4, 6, 3)), self.array((4, 6))
        upper[1, 2] = np.inf
        np.save("x0.npy", start)
        np.savetxt("upper.csv", upper, delimiter=",")
        _, x = self.solve("A.npy B.npy --shape 4,6 --x0 x0.npy --upper upper.csv --iterations 0")
        assert_array_equal(x, np.minimum(start, upper[..., None]).reshape(24, 3))
        np.save("x0.npy", start[..., 0])
        _, x = self.solve("A.npy B.npy --shape 4,6 --x0 x0.npy --iterations 0")
        assert_array_equal(x, np.tile(start[..., 0].reshape(24, 1), 3))

    def test_total_variation_of_a_step(self):
        np.save("I.npy", np.eye(24))
        np.save("b.npy", np.tile([0.0, 0, 3, 3, 3, 3], 4))
        report, x = self.solve("I.npy b.npy --shape 4,6 --tv 0.5")
        assert_allclose(x, np.tile([0.25] * 2 + [2.875] * 4, 4), atol=1e-4)
        assert_allclose(report["objective"]["tv"], 0.5 * 4 * 2.625, 1e-4)
        self.assertEqual(report["verification"]["verdict"], "passed")
        text = self.succeed("solve I.npy b.npy --shape 4,6 --tv 0.5")
        self.assertIn("tv 0.5, shape 4 x 6", text)
        self.assertIn("+ tv 5.25", text)

    def test_a_real_x_is_written_as_real(self):
        a, b = self.array((40, 24), "complex64"), self.array(40, "complex64")
        np.save("A.npy", a)
        np.save("b.npy", b)
        report, x = self.solve("A.npy b.npy --real --weights rows")
        roots = np.tile(1 / np.linalg.norm(a, axis=1), 2)
        expected = damped(roots[:, None] * np.r_[a.real, a.imag], roots * np.r_[b.real, b.imag], 0)
        assert_allclose(x, expected, atol=1e-4)
        self.assertEqual(
            (x.dtype, report["problem"]["real"], report["problem"]["weights"]), ("f4", True, "rows")
        )
        _, x = self.solve("A.npy b.npy --real --lower 0 --x0 x.npy")
        self.assertEqual((x.dtype, x.min()), ("f4", 0))
        self.refuse("solve A.npy b.npy --lower 0", "--real")

    def test_a_list_of_dampings_and_a_chosen_one(self):
        noise = 1.5 * np.linalg.norm(self.b - self.a @ damped(self.a, self.b, 0))
        arguments = f"A.npy b.npy --dampings 100,3000 --damp discrepancy --noise {noise}"
        report, x = self.solve(arguments)
        dampings = [column["damp"] for column in report["columns"]]
        self.assertEqual(dampings, [100, 3000, report["damp"]])
        assert_allclose(x.T, [damped(self.a, self.b, damp) for damp in dampings], atol=1e-7)
        assert_allclose(np.linalg.norm(self.b - self.a @ x[:, 2]), noise, 1e-3)
        self.assertIn(f"damp {dampings[2]:.6g} as chosen by discrepancy", self.succeed(f"solve {arguments}"))

        report, x = self.solve("A.npy b.npy --damp gcv --history h.csv --plot h.svg")
        self.assertEqual((report["problem"]["damp_rule"], report["problem"]["damp"]), ("gcv", report["damp"]))
        assert_allclose(x, damped(self.a, self.b, report["damp"]), atol=1e-7)

    def test_values_for_each_right_hand_side(self):
        b, weights = self.a @ self.array((24, 2)), self.random.random((40, 2))
        np.save("B.npy", b)
        np.save("w.npy", weights)
        report, x = self.solve("A.npy B.npy --weights w.npy --dampings 500,2000")
        for j, damp in enumerate((500, 2000)):
            roots = np.sqrt(weights[:, j])
            assert_allclose(x[:, j], damped(roots[:, None] * self.a, roots * b[:, j], damp), atol=1e-8)
        self.assertIsNone(report["damp"])
        report, x = self.solve("A.npy B.npy --noise 5000,1")
        self.assertEqual((report["status"], report["problem"]["noise"]), ("noise_level", [5000, 1]))
        self.assertEqual(list(np.linalg.norm(b - self.a @ x, axis=0) <= 1), [False, True])

    def test_subsets_from_a_count_or_a_file(self):
        a, b, subsets = abs(self.a), abs(self.b), np.arange(40) % 3
        for name, array in {"A": a, "b": b, "s": subsets}.items():
            np.save(f"{name}.npy", array)
        expected = np.ones(24)
        for subset in [0, 1, 2] * 4:
            rows = a[subsets == subset]
            expected *= rows.T @ (b[subsets == subset] / (rows @ expected)) / rows.sum(0)
        report, x = self.solve("A.npy b.npy --method mlem --subsets s.npy --iterations 4")
        assert_allclose(x, expected, 1e-10)
        self.assertEqual((report["subsets"], report["verification"]["verdict"]), (3, "passed"))
        text = self.succeed("solve A.npy b.npy --method sirt --subsets 5 --iterations 4 --verify")
        self.assertIn("sirt, 5 subsets", text)

    def test_refusals(self):
        for name, shape in {
            "turned": (6, 4),
            "volume": (4, 3, 2),
            "B": (40, 2),
            "w": (40, 3),
            "p": 24,
        }.items():
            np.save(f"{name}.npy", abs(self.array(shape)))
        Path("s.txt").write_text("0\n" * 39 + "1.5\n")
        for arguments, cause in {
            "b.npy --shape 5,5 --tv 1": "5 x 5 has 25 elements",
            "b.npy --shape 4,6 --x0 turned.npy": "or an image of 4 x 6",
            "b.npy --shape 4,6 --x0 volume.npy": "the grid's is (4, 6)",
            "b.npy --tv 1": "shape",
            "b.npy --prior p.npy": "damp",
            "b.npy --prior p.npy --damp 1 -o p.npy": "--prior",
            "b.npy --noise 1,2": "2 noise levels",
            "B.npy --dampings 1,2,3": "3 dampings",
            "B.npy --weights w.npy": "or 2 such columns",
            "b.npy --method sirt --subsets s.txt": "entry 40 is 1.5",
            "b.npy --method sirt --subsets some": "neither a number nor an existing file",
            "b.npy --method mlem": "negative",
        }.items():
            with self.subTest(arguments):
                self.refuse(f"solve A.npy {arguments}", cause)
