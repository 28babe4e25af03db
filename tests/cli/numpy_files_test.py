"""The program reads what NumPy and SciPy write, and they read what it writes."""

import gzip
import io
import itertools
import pickle
import tarfile
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal
from program import Case
from scipy import sparse

SCALARS = ["float32", "float64", "complex64", "complex128"]


class Reading(Case):
    def test_arrays_of_every_dtype_in_both_orders(self):
        codes = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
        codes += ["f2", "f4", "f8", "c8", "c16"]
        for code, endian, order in itertools.product(codes, "<>", "CF"):
            with self.subTest(dtype=endian + code, order=order):
                values = 30 * self.array((5, 3), "c16" if "c" in code else "f8", 0.8)
                values = abs(values) if "u" in code else values
                values = values.astype(endian + code, order=order)
                np.save("a.npy", values)
                assert_array_equal(self.as_read("a.npy"), values)
                self.succeed("convert a.npy a.npz")
                found = sparse.load_npz("a.npz").toarray()
                assert_array_equal(found, values)
                facts = self.report("info a.npy")
                self.assertEqual(facts["dtype"], values.dtype.name)
                assert_allclose(facts["frobenius_norm"], np.linalg.norm(found), 1e-6)

    def test_every_half_precision_number(self):
        values = np.arange(1 << 16, dtype="u2").view("f2")
        values = values[~np.isnan(values)]
        np.save("a.npy", values)
        self.succeed("convert a.npy b.npy")
        self.assertEqual(np.load("b.npy").tobytes(), values.astype("f4").tobytes())

    def test_sparse_formats(self):
        formats = ["csr", "csc", "coo", "bsr", "dia"]
        for layout, dtype, packed in itertools.product(formats, SCALARS, [False, True]):
            with self.subTest(layout=layout, dtype=dtype, packed=packed):
                shape = self.random.integers(1, 9, 2) * (2, 3)
                dense = self.array(shape, dtype, self.random.random() ** 2)
                make = getattr(sparse, layout + ("_array" if packed else "_matrix"))
                options = {"blocksize": (2, 3)} if layout == "bsr" else {}
                sparse.save_npz("a.npz", make(dense, **options), compressed=packed)
                assert_array_equal(self.as_read("a.npz"), dense)
                facts = self.report("info a.npz")
                self.assertEqual((facts["format"], facts["scalar"]), (layout, dtype))

    def test_untidy_sparse_matrices(self):
        rows, columns = self.random.integers(0, 6, (2, 40))
        values = self.random.integers(1, 9, 40)
        repeats = sparse.coo_matrix((values, (rows, columns)), (6, 7))
        flags = sparse.coo_matrix((values > 0, (rows, columns)), (6, 7))
        unsorted = sparse.csr_matrix((values, columns, [0, 0, 25, 40]), (3, 6))
        wide = repeats.tocsc()
        wide.indices, wide.indptr = wide.indices.astype(">i8"), wide.indptr.astype("i8")
        data = np.asfortranarray(self.array((3, 9)))
        overhanging = sparse.dia_matrix((data, [-7, 1, -2]), (5, 4))
        blocks = sparse.bsr_matrix(self.array((4, 6)), blocksize=(2, 3))
        blocks.data = np.asfortranarray(blocks.data)
        empty = sparse.csr_matrix((3, 2))
        for a in [repeats, flags, unsorted, wide, overhanging, blocks, empty]:
            sparse.save_npz("a.npz", a)
            assert_array_equal(self.as_read("a.npz"), a.toarray())

    def test_what_scipy_leaves_in_its_arrays(self):
        right = [[0, 0, 1.5], [2.5, 0, 0]]
        coo = {"format": b"coo", "shape": [2, 3], "data": [1.5, 2.5]}
        spare = {"format": b"csr", "shape": [2, 3], "indptr": [0, 1, 2]}
        padded = [[np.nan, np.nan, 1.5], [2.5, np.inf, np.nan]]
        for arrays in [
            coo | {"coords": [[0, 1], [2, 0]]},
            coo | {"coords": np.asfortranarray([[0, 1], [2, 0]])},
            spare | {"indices": [2, 0, -7], "data": [1.5, 2.5, np.nan]},
            {"format": b"dia", "shape": [2, 3], "offsets": [2, -1], "data": padded},
        ]:
            np.savez("a.npz", **arrays)
            assert_array_equal(self.as_read("a.npz"), right)
        np.savez("a.npz", **coo, coords=[[0, 2], [2, 0]])
        self.refuse("info a.npz", "element 1 is 2, but must be from 0 to 1")

    def test_matrix_market_as_other_programs_write_it(self):
        def saved(kind, lines):
            Path("a.mtx").write_text(f"%%MatrixMarket matrix coordinate {kind}\n{lines}\n")
            return "a.mtx"

        assert_array_equal(self.as_read(saved("float general", "1 1 1\n1 1 2.5")), [[2.5]])
        assert_array_equal(self.as_read(saved("integer general", "1 1 1\n1 1 1e+16")), [[1e16]])
        self.refuse("info " + saved("integer general", "1 1 1\n1 1 2.5"), "2.5")
        self.refuse("info " + saved("real general", "%%AMGX rhs\n1 1 1\n1 1 2\n3"), "%%AMGX 'rhs'")
        saved("complex hermitian", "1 1 1\n1 1 2 3")
        for command in ["info a.mtx", "solve a.mtx", "convert a.mtx a.npz"]:
            outcome = self.launch(command)
            self.assertEqual(outcome.returncode, 0)
            self.assertIn(b"its diagonal is complex in row 1", outcome.stderr)

    def test_sparse_vectors(self):
        if sparse.coo_array(np.ones(2)).ndim != 1:
            self.skipTest("this SciPy has no sparse vectors")
        dense = self.array(9, density=0.5)
        for make in [sparse.coo_array, sparse.csr_array]:
            sparse.save_npz("a.npz", make(dense))
            assert_array_equal(self.as_read("a.npz").ravel(), dense)

    def test_zip64_and_pipes(self):
        a = sparse.csr_matrix(self.array((300, 200), density=0.5))
        for packed in [False, True]:
            with mock.patch.object(zipfile, "ZIP64_LIMIT", 10):
                sparse.save_npz("a.npz", a, compressed=packed)
            content = Path("a.npz").read_bytes()
            self.assertIn(b"PK\6\6", content)
            assert_array_equal(self.as_read("a.npz"), a.toarray())
            assert_array_equal(self.as_read("-", content), a.toarray())

    def test_other_ways_to_save_one_array(self):
        b = self.array((40000, 2))
        np.savez_compressed("b.npz", anything=b)
        assert_array_equal(self.as_read("b.npz"), b)
        for version in [(1, 0), (2, 0), (3, 0)]:
            content = io.BytesIO()
            np.lib.format.write_array(content, b[:9], version)
            packed = gzip.compress(content.getvalue())
            assert_array_equal(self.as_read("-", packed), b[:9])

    def test_savetxt(self):
        styles = [
            {},
            {"delimiter": ",", "header": "made by\nsavetxt, today", "footer": "end"},
            {"delimiter": "\t", "header": "u\tv", "comments": "", "newline": "\r\n"},
            {"delimiter": "; ", "encoding": "utf-8-sig"},
        ]
        cases = itertools.product(styles, ["f8", "c16"], [(6,), (6, 2), (1, 3)])
        for style, dtype, shape in cases:
            with self.subTest(style=style, dtype=dtype, shape=shape):
                b = self.array(shape, dtype)
                np.savetxt("b.txt", b, **style)
                assert_array_equal(self.as_read("b.txt"), b.reshape(len(b), -1))


class Writing(Case):
    def test_sparse_matrices(self):
        cases = itertools.product(["csr", "csc", "coo"], ["", "--compress"])
        for (layout, packing), dtype in zip(cases, itertools.cycle(SCALARS)):
            with self.subTest(layout=layout, packing=packing):
                dense = self.array((310, 290), dtype, 0.5)
                dense[100:120] = 0
                sparse.save_npz("a.npz", sparse.coo_matrix(dense), compressed=False)
                for threads in [1, 3]:
                    options = f"--layout {layout} {packing} --threads {threads}"
                    self.succeed(f"convert a.npz {threads}.npz {options}")
                self.assertEqual(Path("1.npz").read_bytes(), Path("3.npz").read_bytes())
                found = sparse.load_npz("3.npz")
                self.assertEqual((found.format, found.dtype), (layout, dtype))
                assert_array_equal(found.toarray(), dense)
                with zipfile.ZipFile("3.npz") as archive:
                    data = archive.getinfo("data.npy")
                self.assertEqual(data.compress_size < data.file_size, bool(packing))

    def test_arrays(self):
        for dtype, order in itertools.product(SCALARS, "CF"):
            dense = self.array((150, 130), dtype, 0.5)
            sparse.save_npz("a.npz", sparse.csc_matrix(dense))
            self.succeed(f"convert a.npz a.npy --order {order}")
            found = np.load("a.npy", mmap_mode="r")
            self.assertEqual((found.dtype, found.flags[order]), (dtype, True))
            assert_array_equal(found, dense)

    def test_columns_of_text(self):
        names = {"b.txt": None, "b.csv": ",", "b.csv.gz": ","}
        for (name, delimiter), dtype in itertools.product(names.items(), ["f8", "c16"]):
            for b in [self.array((5, 3), dtype), np.array([[2, 5]], dtype)]:
                np.save("b.npy", b)
                self.succeed(f"convert b.npy {name}")
                found = np.loadtxt(name, dtype, delimiter=delimiter, ndmin=2)
                assert_array_equal(found, b)
                assert_array_equal(self.as_read(name), b)

    def test_what_may_be_a_list_of_entries_is_warned_of(self):
        np.savetxt("entries.txt", [[1, 1, 0.5], [2, 1, 3]])
        self.assertIn(b"Matrix Market header", self.launch("convert entries.txt a.npz").stderr)
        self.assertEqual(self.launch("convert entries.txt a.csv").stderr, b"")

    def test_empty_arrays(self):
        for shape in [(0,), (0, 3), (3, 0)]:
            np.save("a.npy", np.zeros(shape))
            self.succeed("convert a.npy b.npy")
            self.assertEqual(np.load("b.npy").shape, shape)


class Commands(Case):
    def test_solve_keeps_precision_and_reports_conversions(self):
        a, b = self.array((30, 8), "f4", 0.6), self.array((30, 2), "f4")
        sparse.save_npz("A.npz", sparse.csr_matrix(a))
        for dtype in ["f4", "f8", "c8"]:
            np.save(f"{dtype}.npy", b.astype(dtype))
        np.savetxt("b.txt", b)
        for arguments, scalar, promoted, rounded in [
            ("f4.npy", "float32", [], []),
            ("f8.npy", "float64", ["A"], []),
            ("c8.npy", "complex64", ["A"], []),
            ("b.txt", "float64", ["A"], []),
            ("b.txt --precision single", "float32", [], []),
            ("f4.npy --precision double", "float64", ["A", "b"], []),
            ("f8.npy --precision single", "float32", [], ["b"]),
        ]:
            with self.subTest(arguments):
                report = self.report(f"solve A.npz {arguments} -o x.npy")
                x = np.load("x.npy")
                self.assertEqual((report["scalar"], x.dtype), (scalar, scalar))
                self.assertEqual(report["promoted"], promoted)
                self.assertEqual(report["rounded"], rounded)
                assert_allclose(x, np.linalg.lstsq(a, b, rcond=None)[0], atol=1e-3)
        self.assertIn("A, from float32 to float64", self.succeed("solve A.npz b.txt"))

    def test_weights_bounds_and_start(self):
        np.save("A.npy", np.eye(3, dtype=int))
        np.save("b.npy", [-1.0, 2.0, 5.0])
        np.save("lower.npy", [0, -np.inf, 0])
        np.savetxt("upper.txt", [np.inf, np.inf, 4])
        np.save("w.npy", np.array([1, 2, 3], "u1"))
        np.savetxt("x.txt", [1, 1, 1], "%d")
        terms = "--lower lower.npy --upper upper.txt --weights w.npy"
        self.succeed(f"solve A.npy b.npy {terms} --x0 x.txt -o x.txt")
        assert_allclose(np.loadtxt("x.txt"), [0, 2, 4], atol=1e-8)
        self.refuse("solve A.npy lower.npy", "element 1, counting from 0")

    def test_generate(self):
        for names in ["-o A.npz --rhs b.npy", "-o A.mtx --rhs b.mtx"]:
            self.succeed(f"generate wide --scale 0.005 {names}")
        a, b = sparse.load_npz("A.npz"), np.load("b.npy")
        self.assertEqual((a.dtype, b.dtype), ("complex64", "complex64"))
        assert_allclose(a.toarray(), scipy.io.mmread("A.mtx").toarray(), 1e-6)
        assert_allclose(b, scipy.io.mmread("b.mtx").ravel(), 1e-6)

    def test_barrier(self):
        np.save("x.npy", np.array([5, 3, 0, -1, 0], "f4"))
        np.save("sizes.npy", [3, 2])
        report = self.report("barrier x.npy --cones sizes.npy -o v.npy --gradient g.txt")
        self.assertEqual(report["scalar"], "float32")
        assert_allclose(np.load("v.npy"), [-np.log(16), np.inf], 1e-6)
        assert_allclose(np.loadtxt("g.txt"), [-0.625, 0.375, 0, np.nan, np.nan])


class Refusals(Case):
    def test_arrays(self):
        for array, cause in [
            (sparse.eye(2).tocsr(), "pickled Python objects"),
            (np.zeros(2, "f8,i4"), "holds records"),
            (np.array(["1.5"]), "holds text"),
            (np.zeros(2, "datetime64[s]"), "has the dtype '<M8[s]'"),
            (np.zeros((2, 3, 4)), "the shape (2, 3, 4)"),
            ([1, np.nan], "element 1, counting from 0 as stored, is nan"),
            ([1, 1e39], "too large for single"),
            ([0, 1e-60], "all too small for single"),
        ]:
            np.save("a.npy", array)
            self.refuse("convert a.npy b.npy --precision single", cause)

    def test_arrays_of_the_wrong_length(self):
        np.save("a.npy", np.ones(5))
        content = Path("a.npy").read_bytes()
        for changed, cause in [(content[:-1], "cut off"), (2 * content, "than one")]:
            Path("a.npy").write_bytes(changed)
            self.refuse("info a.npy", cause)
            self.refuse("info -", cause, changed)

    def test_inconsistent_sparse_matrices(self):
        good = {"format": b"csr", "shape": [2, 3], "indptr": [0, 1, 2]}
        good |= {"indices": [2, 0], "data": [1.0, 2.0]}
        coo = {"format": "coo", "row": [0, 2], "col": [0, 0]}
        for changes, cause in [
            ({"indices": [3, 0]}, "element 0 is 3, but must be from 0 to 2"),
            ({"indices": [0, -1]}, "element 1 is -1"),
            ({"indices": [0, 1 << 32]}, "element 1 is 4294967296"),
            ({"indices": [0.0, 1.0]}, "must hold integers"),
            ({"indices": [0]}, "has the shape (1,)"),
            ({"indptr": [0, 2, 1]}, "less than the one before"),
            ({"indptr": [0, 1, 3]}, "must be from 0 to 2"),
            ({"indptr": [1, 1, 2]}, "runs from 1"),
            ({"format": b"csc"}, "needs (4,)"),
            ({"format": b"lil"}, "unknown format 'lil'"),
            ({"format": b"coo"}, "lacks the array 'row'"),
            ({"format": b"bsr", "data": np.ones((2, 1, 2))}, "does not suit"),
            ({"shape": [2, 1 << 31]}, "must be from 0 to 2130706431"),
            ({"shape": [2, 1 << 30]}, "too empty"),
            ({"shape": [2, 3, 4]}, "3 dimensions"),
            ({"data": np.array([1, None])}, "pickled"),
            (coo, "'row.npy': element 1 is 2"),
        ]:
            np.savez("a.npz", **(good | changes))
            self.refuse("info a.npz", cause)
        np.savez("a.npz", A=np.ones((2, 2)), b=np.ones(2))
        self.refuse("info a.npz", "archive of 'A.npy', 'b.npy': save one array")

    def test_a_zip_bomb(self):
        with (
            zipfile.ZipFile("a.npz", "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open("a.npy", "w") as member,
        ):
            np.save(member, np.broadcast_to(0.0, 33 << 20))
        self.refuse("info a.npz", "the limit is 256-fold")

    def test_other_kinds_of_file(self):
        a = sparse.csc_matrix(self.array((3, 3)))
        scipy.io.mmwrite("a.mtx", a)
        for style in [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]:
            with tarfile.open("a.tar.gz", "w:gz", format=style) as archive:
                archive.add("a.mtx")
            self.refuse("solve a.tar.gz", "a tar archive: unpack it with tar -xf")
        with zipfile.ZipFile("a.zip", "w") as archive:
            archive.write("a.mtx")
        self.refuse("solve a.zip", "archive of 'a.mtx': unzip it")
        scipy.io.hb_write("a.rb", a)
        self.refuse("solve a.rb", "Rutherford-Boeing")
        self.refuse("convert a.rb a.npz", "Rutherford-Boeing")
        scipy.io.savemat("a.mat", {"A": a})
        self.refuse("solve a.mat", "a MATLAB file")
        self.refuse("solve -", "a Python pickle", pickle.dumps(a))
        self.refuse("solve -", "expected a banner", b"1 1 2.5\n2 2 3.5\n")

    def test_spreadsheets(self):
        Path("A.csv").write_text("2.0,1.0\n0.5,3.0\n")
        self.refuse("solve A.csv", "warpsolve convert A.csv A.npy")
        self.succeed("convert A.csv A.npy")
        with zipfile.ZipFile("b.xlsx", "w") as archive:
            for name in ["[Content_Types].xml", "xl/workbook.xml"]:
                archive.writestr(name, "<a/>")
        self.refuse("solve A.npy b.xlsx", "save the sheet as CSV")

    def test_a_long_column_is_refused_at_its_third_row_and_the_output_is_kept(self):
        np.save("A.npy", np.eye(2))
        np.save("x.npy", [7.0])
        Path("b.txt.gz").write_bytes(gzip.compress(b"1\n" * 3_000_000))
        self.refuse("solve A.npy b.txt.gz -o x.npy", "line 3: there are more rows than the 2")

    def test_usage(self):
        np.save("a.npy", np.ones(2))
        self.refuse("convert a.npy ./a.npy", "would replace the input")
        self.refuse("convert a.npy a.mat", "must end in .mtx or .npy")
        self.refuse("convert a.npy a.npz.gz", "--compress")
        self.refuse("convert a.npy a.mtx --layout coo", "for a .npz output")
        self.refuse("convert a.npy a.npz --layout bsr", "not csr, csc or coo")
        self.refuse("convert a.npy a.npz --order F", "for a .npy output")
        self.refuse("generate wide -o A.txt", "must end in .mtx or .npz or .npy")
