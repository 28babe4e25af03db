"""The release's routes, parameters and flags, and a store that it wrote."""

import json
import shutil
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from problems import FIXTURES, SCALARS, assert_same_iterate, problem, recorded_solves, stored
from release_case import COLUMN, MATRIX, NUMBER, SOLVE, Case
from server import NPY, least_squares, mtx, npy, npz

DESCRIPTION = MATRIX | {"name": str}
ANSWER = SOLVE | {"batch": int, "seconds": SOLVE["seconds"] | {"queue": NUMBER}}
METRICS = """matrices resident_bytes buffered_bytes queue_length connections responses_total{code="201"}
    solves_total{status="converged"} batched_solves_total iterations_total solve_seconds_bucket{le="+Inf"}
    solve_seconds_sum solve_seconds_count"""
# The last name has every kind of character, and looks like another's file.
STORE = {scalar: stored(scalar) for scalar in SCALARS} | {"0_A-b.npz": stored("float64").T}


class Routes(Case):
    def test_a_matrixs_life(self):
        server = self.serve()
        created = server.put("A", mtx(self.a))
        self.assertEqual((created.status, server.put("A", npz(self.a)).status), (201, 200))
        self.assert_keys(created.json, DESCRIPTION)
        self.assert_has(
            server.call("GET", "/v1/matrices/A").json, name="A", rows=20, cols=8, scalar="float64"
        )
        self.assert_keys(
            server.call("GET", "/v1/matrices").json, {"matrices": [DESCRIPTION], "not_loaded": list}
        )
        self.assertEqual(server.call("DELETE", "/v1/matrices/A").status, 204)
        self.assert_refused(server.call("GET", "/v1/matrices/A"), 404, "not_found")

    def test_an_uploads_parameters(self):
        server = self.serve()
        for query, scalar in {
            "precision=single&field=auto": "float32",
            "precision=double&field=complex": "complex128",
        }.items():
            self.assert_has(server.put(f"A?{query}", npz(self.a)).json, scalar=scalar)

    def test_the_forms_of_an_answer(self):
        server = self.serve_a()
        x = least_squares(self.a, self.b)
        answer = server.solve("A", npy(self.b), "time-limit=60&max_iterations=1000")
        self.assert_keys(answer.json, ANSWER)
        self.assert_close(answer.json["x"], x)
        binary = server.solve("A", mtx(self.b[:, None]), headers=NPY)
        self.assertEqual(binary.headers["Content-Type"], "application/x-npy")
        self.assert_keys(json.loads(binary.headers["Warpsolve-Report"]), ANSWER)
        self.assert_close(binary.x, x)
        both = npy(np.column_stack([self.b, -self.b]))
        answer = server.solve("A", both)
        self.assert_keys(answer.json, {"columns": [COLUMN]})
        self.assert_close(answer.json["x"], [x, -x])
        self.assert_close(server.solve("A", both, headers=NPY).x, np.column_stack([x, -x]))

    def test_json_bodies(self):
        server = self.serve()
        server.upload("I", np.eye(2))
        server.upload("C", 1j * np.eye(2))
        for name, query, body, x in (
            ("C", "", {"b": [1, [2, -0.5]]}, [[0, -1], [-0.5, -2]]),
            ("I", "iterations=1&step=0.5", {"b": [1, 2], "x0": [3, 4]}, [2, 3]),
            ("I", "damp=1", {"b": [2, 4], "weights": [1, 3]}, [1, 3]),
            ("I", "", {"b": [-1, 2], "lower": [0, None], "upper": [None, 1]}, [0, 1]),
            ("I", "", {"b": [0, 1], "cones": [2]}, [0.5, 0.5]),
        ):
            self.assert_close(server.solve(name, json.dumps(body), query).json["x"], x)

    def test_the_recorded_iterates(self):
        server = self.serve()
        for recorded in recorded_solves():
            a, b = problem(recorded["problem"])
            server.upload("A", a)
            answer = server.solve("A", npy(b), urlencode(recorded["options"]), NPY)
            x, report = answer.x, json.loads(answer.headers["Warpsolve-Report"])
            assert_same_iterate(recorded, report["method"], report["status"], report["iterations"], x)

    def test_the_routes_about_the_server(self):
        server = self.serve_a()
        self.assert_serves(server)
        self.assert_has(server.call("GET", "/healthz").json, status="ok")
        samples = server.call("GET", "/metrics").body.decode()
        for name in METRICS.split():
            self.assertIn(f"\nwarpsolve_{name} ", samples)
        self.assertIn("post", server.call("GET", "/openapi.json").json["paths"]["/v1/matrices/{name}/solve"])

    def test_every_flag_and_the_codes_of_refusals(self):
        token = "0123456789abcdef" * 4
        Path("token").write_text(token + "\n")
        Path("token").chmod(0o600)
        server = self.serve(
            """--host 127.0.0.1 --store kept --token-file token --max-body 8K --max-memory 1G
            --max-buffered 64M --max-matrices 1 --max-queue 8 --max-connections 16 --max-solve-time 0.2
            --client-timeout 60 --precision single --threads 1 --deterministic"""
        )
        self.assert_refused(server.call("GET", "/v1/matrices"), 401, "unauthorized")
        self.assertEqual(server.call("GET", "/healthz").status, 200)

        def call(method, path, body=None, **headers):
            return server.call(
                method, f"/v1/matrices/{path}", body, {"Authorization": f"Bearer {token}", **headers}
            )

        self.assert_has(call("PUT", "A", npz(self.a)).json, scalar="float32")
        self.assertTrue(Path("kept/A.npz").is_file())
        self.assert_refused(call("PUT", "B", npz(self.a)), 507, "too_many_matrices")
        self.assert_refused(call("PUT", "A", bytes(9000)), 413, "too_large")
        self.assert_refused(call("PATCH", "A"), 405, "method_not_allowed")
        self.assert_refused(call("GET", "A", Origin="null"), 403, "forbidden")
        self.assert_refused(call("POST", "A/solve?tol=x", npy(self.b)), 400, "invalid_input")
        self.assert_refused(call("POST", "A/solve?iterations=1e15", npy(self.b)), 503, "solve_time_exceeded")


class Store(Case):
    def assert_holds(self, server, matrices):
        listing = server.call("GET", "/v1/matrices").json
        self.assertEqual(listing["not_loaded"], [])
        self.assertCountEqual([entry["name"] for entry in listing["matrices"]], matrices)
        for name, a in matrices.items():
            description = server.call("GET", f"/v1/matrices/{name}").json
            self.assert_has(
                description, rows=len(a), cols=len(a.T), nnz=np.count_nonzero(a), scalar=a.dtype.name
            )
            # One step of length 1 from zero is A^H b, so the identity brings back every entry.
            identity = npy(np.eye(len(a), dtype=a.dtype))
            x = server.solve(name, identity, "iterations=1&step=1&momentum=0", NPY).x
            np.testing.assert_array_equal(x, a.conj().T, name, strict=True)

    def test_it_opens_whole_and_survives_changes_and_a_restart(self):
        shutil.copytree(FIXTURES / "store", "store")
        server = self.serve("--store store")
        self.assert_holds(server, STORE)
        changes = {"float32": stored("complex128"), "new": stored("float64")}
        for name, a in changes.items():
            server.upload(name, a)
        self.assertEqual(server.call("DELETE", "/v1/matrices/complex64").status, 204)
        server.kill()
        kept = {name: a for name, a in STORE.items() if name != "complex64"}
        self.assert_holds(self.serve("--store store"), kept | changes)
