"""What each route answers, against NumPy and the command line."""

import gzip
import io
import json
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
from scipy import optimize, sparse
from server import (
    BACKEND,
    BANNER,
    NPY,
    PATIENCE,
    Case,
    landweber,
    least_squares,
    mtx,
    npy,
    npz,
    saved,
)

MANUAL = Path(__file__).resolve().parents[2] / "docs/service.md"


def json_body(**arrays):
    return json.dumps({key: np.asarray(value).tolist() for key, value in arrays.items()})


class Matrices(Case):
    def test_life_of_a_matrix(self):
        server = self.serve()
        self.assertEqual(server.call("GET", "/v1/matrices").json["matrices"], [])
        created = server.put("A", npz(self.a))
        self.assertEqual((created.status, created.json["nnz"]), (201, 360))
        self.assertEqual(server.call("GET", "/v1/matrices/A").json, created.json)
        listed = server.call("GET", "/v1/matrices").json["matrices"]
        self.assertEqual(listed, [created.json])
        self.assertEqual(server.put("A", npz(self.a[:20])).status, 200)
        self.assert_serves(server, self.a[:20])
        self.assertEqual(server.call("DELETE", "/v1/matrices/A").status, 204)
        for method in ("GET", "DELETE"):
            self.assert_refused(server.call(method, "/v1/matrices/A"), 404, "not_found")
        self.assert_refused(server.solve("A", npy(self.b)), 404, "not_found")
        server.await_metric("resident_bytes", 0)

    def test_every_format(self):
        server = self.serve()
        text = mtx(sparse.coo_matrix(self.a))
        for body in (text, gzip.compress(text), mtx(self.a), npy(self.a), npz(self.a)):
            self.assertLess(server.put("A", body).status, 300)
            self.assert_serves(server)

    def test_precision_and_field(self):
        server = self.serve()
        single = npz(self.a.astype("float32"))
        for query, body, scalar in [
            ("", single, "float32"),
            ("", mtx(self.a), "float64"),
            ("precision=double", single, "float64"),
            ("precision=single&field=complex", mtx(self.a), "complex64"),
        ]:
            self.assertEqual(server.put(f"A?{query}", body).json["scalar"], scalar)
        for query in ("precision=half", "field=real", "backend=cpu"):
            self.assert_refused(server.put(f"A?{query}", single), 400, "invalid_input")
        default = self.serve("--precision single").put("A", mtx(self.a))
        self.assertEqual(default.json["scalar"], "float32")

    def test_a_bad_file_is_named_by_its_line(self):
        server = self.serve()
        answer = server.put("A", BANNER + b"2 2 2\n1 1 1\n2 2 2,5\n")
        self.assert_refused(answer, 400, "invalid_input", "line 4")
        self.assert_refused(server.put("A", b""), 400, "invalid_input", "empty")


class Solves(Case):
    def test_every_scalar_and_body(self):
        server = self.serve()
        for dtype in ("float32", "float64", "complex64", "complex128"):
            a, b = self.array((30, 12), dtype), self.array(30, dtype)
            server.upload("A", a)
            pairs = np.c_[b.real, b.imag] if "complex" in dtype else b
            text = json_body(b=pairs).encode()
            bodies = [npy(b), mtx(b[:, None]), text, saved(np.savetxt, b)]
            tolerance = 1e4 * np.finfo(dtype).eps ** 0.8
            for body in bodies + [gzip.compress(body) for body in bodies]:
                x = server.solve("A", body, headers=NPY).x
                self.assertEqual(x.dtype, dtype)
                self.assert_close(x, least_squares(a, b), min(tolerance, 1e-3))
                self.assert_close(server.solve("A", body).x, x, 1e-6)

    def test_reports_are_the_command_lines(self):
        server = self.serve_a("--deterministic --threads 1")
        Path("A.npz").write_bytes(npz(self.a))
        np.save("b.npy", self.b.astype("float32"))
        body = Path("b.npy").read_bytes()
        setup = f"--backend {BACKEND} --deterministic --threads 1 --json"
        for query in ("method=lsqr&damp=0.5", "max-iterations=3&weights=sirt&lower=0"):
            flags = "--" + query.replace("&", " --")
            run = self.run_program(f"solve A.npz b.npy -o x.npy {flags} {setup}")
            expected = json.loads(run.stdout.replace(" --", " "))  # A warning names a flag there.
            report = server.solve("A", body, query).json
            self.assertEqual(report.pop("x"), np.load("x.npy").tolist())
            binary = server.solve("A", body, query, NPY)
            for found in (report, json.loads(binary.headers["Warpsolve-Report"])):
                self.assertEqual(found.pop("batch"), 1)
                self.assertLessEqual(set(expected["seconds"]), set(found["seconds"]))
                self.assertEqual({**found, "seconds": 0}, {**expected, "seconds": 0})
        described = json.loads(self.run_program(f"info A.npz {setup}").stdout)
        found = server.call("GET", "/v1/matrices/A").json
        self.assertEqual(found, {"name": "A", **described})

    def test_options_reach_the_solver(self):
        server = self.serve_a()
        query = "step=1e-3&momentum=0&iterations=1e%2B1&max_iterations=1e+0"
        answer = server.solve("A", npy(self.b), query)
        self.assert_close(answer.x, landweber(self.a, self.b, 1e-3, 10))
        diverged = server.solve("A", npy(self.b), "step=1")
        self.assertEqual((diverged.status, diverged.json["status"]), (200, "diverged"))

    def test_arrays_in_json(self):
        server = self.serve_a()
        a, b, w = self.a, self.b, self.random.random(30)
        x = server.solve("A", json_body(b=b, weights=w)).x
        self.assert_close(x, least_squares(w[:, None] ** 0.5 * a, w**0.5 * b))
        x = server.solve("A", json_body(b=b, lower=[0, None] * 6), "upper=0.1").x
        bounds = ([0, -np.inf] * 6, 0.1)
        self.assert_close(x, optimize.lsq_linear(a, b, bounds, "bvls").x, 1e-7)
        x = server.solve("A", json_body(b=b, cones=[1] * 12)).x
        self.assert_close(x, optimize.nnls(a, b)[0], 1e-7)
        start = self.array(12)
        x = server.solve("A", json_body(b=b, x0=start), "iterations=0").x
        self.assert_close(x, start, 1e-15)

    def test_near_null_vectors_come_row_after_row(self):
        server = self.serve()
        a = sparse.diags([1.0, -4, 6, -4, 1], range(-2, 3), (300, 300))
        server.upload("A", a)
        x = self.random.random(300)
        lines = np.c_[np.ones(300), np.arange(300)]
        plain = server.solve("A", json_body(b=a @ x), "precondition=amg").json
        guided = server.solve("A", json_body(b=a @ x, near_null=lines.ravel()))
        self.assert_close(guided.x, x, 1e-4)
        self.assertLess(guided.json["iterations"], plain["iterations"] / 1.5)
        short = server.solve("A", json_body(b=a @ x, near_null=lines.ravel()[1:]))
        self.assert_refused(short, 400, "invalid_input", "near_null")

    def test_several_right_hand_sides(self):
        server = self.serve_a()
        b = self.array((30, 40))
        expected = least_squares(self.a, b)
        self.assert_close(server.solve("A", npy(b), headers=NPY).x, expected)
        answer = server.solve("A", npy(b))
        self.assert_close(answer.x.T, expected)
        self.assertEqual(len(answer.json["columns"]), 40)

    def test_one_column_comes_back_as_from_the_command_line(self):
        np.save("A.npy", self.a)
        np.save("b.npy", self.b[:, None])
        self.run_program("solve A.npy b.npy -o x.npy")
        x = self.serve_a().solve("A", npy(self.b[:, None]), headers=NPY).x
        self.assertEqual((x.shape, np.load("x.npy").shape), ((12,), (12,)))

    def test_accept(self):
        server = self.serve_a()
        for accept, kind in [
            ("*/*", "json"),
            ("application/x-npy;q=0", "json"),
            ("application/x-npy ; Q=0.000, */*", "json"),
            ("application/json, application/x-npy;q=0.5", "json"),
            ("application/x-npyz", "json"),
            ("application/json;q=0.1, Application/X-NPY;q=0.5", "x-npy"),
            ("application/json, application/x-npy", "x-npy"),
        ]:
            answer = server.solve("A", npy(self.b), headers={"Accept": accept})
            self.assertEqual(answer.headers["Content-Type"], f"application/{kind}", accept)

    def test_real_and_complex_together(self):
        server = self.serve()
        server.upload("A", [[2j], [0]])
        answer = server.solve("A", '{"b": [4, 1]}')
        self.assert_close(answer.x, [-2j])
        self.assertEqual(answer.json["promoted"], ["b"])
        server.upload("A", [[2.0], [0]])
        mixed = '{"b": [4, [1, 2]]}'
        self.assert_refused(server.solve("A", mixed), 400, "invalid_input", "field=")
        server.upload("A?field=complex", [[2.0], [2]])
        self.assert_close(server.solve("A", mixed).x, [1.25 + 0.5j])

    def test_empty_shapes(self):
        server = self.serve()
        for rows, cols in ((3, 2), (0, 2), (3, 0)):
            server.put("A", BANNER + f"{rows} {cols} 0\n".encode())
            for headers in (None, NPY):
                x = server.solve("A", json_body(b=[1] * rows), headers=headers).x
                self.assertEqual(x.tolist(), [0] * cols)

    def test_bad_requests_say_why(self):
        server = self.serve_a()
        good = npy(self.b)
        for query, body, cause in [
            ("tol=abc", good, "tol: 'abc' is not a finite number"),
            ("tol=%ff%22%0d%0a", good, '"\r\n'),
            ("tol=2", good, "below 1"),
            ("tol=1e-3&tol=1e-4", good, "twice"),
            ("tol=%4", good, "broken escape"),
            ("tolerance=1", good, "max-iterations"),
            ("weights=A.npz", good, "'sirt'"),
            ("method=lsqr&lower=0", good, "use landweber"),
            ("method=lsqr", json_body(b=self.b, lower=[0] * 12), "use landweber"),
            ("lower=0", json_body(b=self.b, lower=[0] * 12), "not in both"),
            ("method=cg", good, "square"),
            ("", b"", "empty"),
            ("", good[:-9], "cut off"),
            ("", npy(self.b[:29]), "30 rows"),
            ("", npy(self.b * np.nan), "not finite"),
            ("", npy(np.full(30, 1e308)), "overflows"),
            ("", gzip.compress(gzip.compress(good)), "twice"),
            ("", "{}", "lacks"),
            ("", "[1, 2]", "object"),
            ("", '{"b": [1, 2', "not JSON"),
            ("", '{"b": [1e999]}', "finite"),
            ("", '{"b": [NaN]}', "finite"),
            ("", '{"b": 1}', "list"),
            ("", '{"b": [1, "2"]}', "b[1]"),
            ("", '{"b": [1, null]}', "b[1]"),
            ("", '{"b": [[1, 2, 3]]}', "b[0]"),
            ("", json_body(b=np.ones((30, 2))), "one right-hand side"),
            ("", json_body(b=np.ones((30, 3))), "one right-hand side"),
            ("", json_body(b=self.b) + "\0{}", "is zero"),
            ("", '{"b": [1], "b": [2]}', "twice"),
            ("", '{"b": [1], "tol": 1}', "URL"),
            ("", '{"b": ' + "[" * 10**6, "b[0]"),
            ("", json_body(b=self.b, weights=[-1] * 30), "0 or more"),
        ]:
            with self.subTest(query=query, cause=cause):
                answer = server.solve("A", body, query)
                self.assert_refused(answer, 400, "invalid_input", cause)
        self.assert_serves(server)
        server.await_metric("buffered_bytes", 0)


class Protocol(Case):
    @unittest.skipUnless(shutil.which("curl"), "needs curl")
    def test_curl(self):
        server = self.serve()
        url = f"http://127.0.0.1:{server.port}/v1/matrices/A"
        a = self.array((2000, 100))  # Past 1 MiB, curl asks before it sends.
        b = self.array(2000)
        np.save("A.npy", a)
        np.save("b.npy", b)

        def curl(*arguments):
            command = ["curl", "-sSf", "--noproxy", "*", *arguments]
            patient = ["--expect100-timeout", "100", "--max-time", "60"]
            return subprocess.check_output(command + patient)

        curl("-X", "PUT", "--data-binary", "@A.npy", url)
        curl("-T", "A.npy", "-H", "Transfer-Encoding: chunked", url)
        accept = "Accept: application/x-npy"
        x = curl("--data-binary", "@b.npy", "-H", accept, url + "/solve")
        self.assert_close(np.load(io.BytesIO(x)), least_squares(a, b))

    def test_requests_sent_ahead_are_answered_in_order(self):
        server = self.serve()
        server.upload("A", [[2.0]])
        post = "POST /v1/matrices/A/solve HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n{}\r\n{}"
        text = "".join(post.format("", b) for b in range(10, 50, 2))
        client = server.raw((text + post.format("Connection: close\r\n", 50)).encode())
        with client.socket.makefile("rb") as stream:
            found = re.findall(rb'"x":\[(.*?)\]', stream.read())
        self.assert_close([float(x) for x in found], range(5, 26))

    def test_the_manuals_python_example(self):
        manual = MANUAL.read_text()
        (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
        example = example.replace("8080", str(self.serve().port))
        printed = subprocess.check_output([sys.executable, "-c", example], text=True, timeout=PATIENCE)
        self.assertEqual(printed, "converged (100,)\n" * 5)

    def test_conditions_and_ranges_are_refused(self):
        server = self.serve_a()
        for name, value in [
            ("If-None-Match", "*"),
            ("If-Match", '"1"'),
            ("If-Unmodified-Since", "Thu, 01 Jan 1970 00:00:00 GMT"),
            ("Content-Range", "bytes 0-9/20"),
        ]:
            for method in ("PUT", "DELETE"):
                answer = server.call(method, "/v1/matrices/A", npy(np.eye(2)), {name: value})
                self.assert_refused(answer, 400, "invalid_input", name)
        self.assert_serves(server)

    def test_no_parameter_is_ignored(self):
        server = self.serve_a()
        for method, path in [("DELETE", "/A"), ("GET", "/A"), ("GET", "")]:
            answer = server.call(method, f"/v1/matrices{path}?dry-run=true")
            self.assert_refused(answer, 400, "invalid_input", "dry-run")
        self.assert_serves(server)

    def test_head_has_no_body(self):
        client = self.serve().client()
        self.assertEqual(client.call("HEAD", "/healthz").status, 200)
        self.assertEqual(client.call("HEAD", "/nothing").status, 404)
        self.assertEqual(client.call("GET", "/healthz").json, {"status": "ok"})

    def test_what_is_no_request(self):
        server = self.serve()
        self.assert_refused(server.call("GET", "/v2"), 404, "not_found")
        answer = server.call("POST", "/v1/matrices/A")
        self.assert_refused(answer, 405, "method_not_allowed")
        self.assertEqual(answer.headers["Allow"], "GET, PUT, DELETE")
        put = b"PUT /v1/matrices/A HTTP/1.1\r\nHost: localhost\r\n"
        for data in (
            b"\x16\x03\x01\x02\x00\r\n\r\n",
            put + b"Content-Length: -1\r\n\r\n",
            put + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n",
            put + b"Transfer-Encoding: gzip\r\n\r\n",
        ):
            self.assert_refused(server.raw(data).answer(), 400, "invalid_input")

    def test_metrics(self):
        server = self.serve_a()
        for _ in range(3):
            server.solve("A", npy(self.b), "iterations=7")
        server.call("GET", "/nothing")
        for name, value in [
            ("matrices", 1),
            ('solves_total{status="completed"}', 3),
            ("iterations_total", 21),
            ('solve_seconds_bucket{le="+Inf"}', 3),
            ("solve_seconds_count", 3),
            ('responses_total{code="404"}', 1),
            ("queue_length", 0),
        ]:
            self.assertEqual(server.metric(name), value, name)

    def test_openapi_tells_the_truth(self):
        server = self.serve()
        answer = server.call("GET", "/openapi.json")
        document = answer.json
        for kind, name in re.findall(r'"#/components/(\w+)/(\w+)"', answer.body.decode()):
            self.assertIn(name, document["components"][kind])
        for path, item in document["paths"].items():
            for method in set(item) - {"parameters"}:
                server.upload("A", self.a)
                body = {"put": npz(self.a), "post": npy(self.b)}.get(method)
                found = server.call(method.upper(), path.format(name="A"), body)
                self.assertIn(str(found.status), item[method]["responses"])
        server.upload("A", self.a)
        report = server.solve("A", npy(self.b)).json
        self.assertLessEqual(set(document["components"]["schemas"]["Report"]["properties"]), set(report))
        self.assertEqual(report["ranks"], 1)
        solve = document["paths"]["/v1/matrices/{name}/solve"]["post"]
        flags = self.run_program("solve --help").stdout
        self.assertGreater(len(solve["parameters"]), 10)
        for parameter in solve["parameters"]:
            self.assertIn(f"--{parameter['name']} ", flags)
