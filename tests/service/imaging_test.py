"""The imaging options over HTTP: their answers, their batching and their memory."""

import json

import numpy as np
from server import NPY, Case, least_squares, npy


def damped(a, b, damp, prior=0):
    return np.linalg.solve(a.T @ a + damp**2 * np.eye(a.shape[1]), a.T @ b + damp**2 * prior)


def body(**arrays):
    return json.dumps({name: np.ravel(v).tolist() if np.ndim(v) else v for name, v in arrays.items()})


class Imaging(Case):
    def test_columns_with_their_own_values(self):
        server = self.serve_a()
        b, weights, prior = self.array((30, 3)), self.random.random((30, 3)), self.array((12, 3))
        content = body(b=b, weights=weights, prior=prior, x0=self.array(12), columns=3)
        x = server.solve("A", content, "dampings=1,2,3").x
        for j in range(3):
            roots = np.sqrt(weights[:, j])
            self.assert_close(x[j], damped(roots[:, None] * self.a, roots * b[:, j], j + 1, prior[:, j]))

    def test_dampings_give_columns_and_the_choice_is_reported(self):
        answer = self.serve_a().solve("A", npy(self.b), "dampings=0.5,4&damp=gcv", NPY)
        chosen = json.loads(answer.headers["Warpsolve-Report"])["damp"]
        self.assert_close(answer.x.T, [damped(self.a, self.b, damp) for damp in (0.5, 4, chosen)])

    def test_a_real_x_is_answered_as_real(self):
        self.a, b = self.array((30, 12), "complex128"), self.array(30, "complex128")
        server = self.serve_a()
        expected = least_squares(np.r_[self.a.real, self.a.imag], np.r_[b.real, b.imag])
        self.assert_close(np.array(server.solve("A", npy(b), "real").json["x"]), expected)
        x = server.solve("A", npy(b), "real=true", NPY).x
        self.assertEqual(x.dtype, "f8")
        self.assert_close(x, expected)

    def test_subsets_in_the_body(self):
        subsets, expected = np.arange(30) % 2, np.zeros(12)
        for subset in [0, 1] * 3:
            a, b = self.a[subsets == subset], self.b[subsets == subset]
            expected += a.T @ ((b - a @ expected) / abs(a).sum(1)) / abs(a).sum(0)
        answer = self.serve_a().solve("A", body(b=self.b, subsets=subsets), "method=sirt&iterations=3")
        self.assert_close(answer.x, expected)
        self.assertEqual(answer.json["subsets"], 2)

    def test_requests_that_wait_together_get_their_own_answers(self):
        server = self.serve_a()
        server.begin_endless("A", npy(self.b))
        for query in (
            "damp=gcv",
            "dampings=2",
            "dampings=1,2",
            "shape=3,4&tv=0.5",
            "shape=3,4&smooth=2",
            "method=sirt&subsets=3&iterations=5",
            "weights=rows",
        ):
            with self.subTest(query):
                sides = [npy(self.array(30)) for _ in range(4)]
                clients = [server.begin_solve("A", b, query) for b in sides]
                together = [client.answer().x for client in clients]
                self.assert_close(np.array(together), [server.solve("A", b, query).x for b in sides], 1e-5)

    def test_second_copies_count_and_are_released(self):
        self.a, self.b = self.array((600, 300)), self.array(600)
        server = self.serve_a("--max-memory 12M")
        alone = server.metric("resident_bytes")
        self.assertEqual(server.solve("A", npy(self.b), "shape=300&smooth=1&iterations=2").status, 200)
        self.assertGreater(server.metric("resident_bytes"), alone + self.a.nbytes)
        server.upload("B", self.array((2200, 300)))
        server.call("DELETE", "/v1/matrices/B")
        server.await_metric("resident_bytes", alone)

        server = self.serve_a(f"--max-memory {int(alone) + 1000000}")
        for query in ("shape=300&smooth=1", "method=sirt&subsets=4"):
            self.assert_refused(server.solve("A", npy(self.b), query), 507, "memory_full")
        self.assert_serves(server)

    def test_refusals(self):
        server = self.serve_a("--max-buffered 1M")
        for content, query, cause in (
            (npy(self.b), "shape=5,5&tv=1", "25 elements"),
            (npy(self.b), "noise=1,2", "2 noise levels"),
            (body(b=self.b, columns=2), "", "2 columns of 30 rows"),
            (body(b=self.b, columns=0.5), "", "columns must be a whole number"),
            (body(b=self.b, subsets=np.zeros(30)), "method=sirt&subsets=2", "not in both"),
            (body(b=self.b, prior=np.zeros(11)), "damp=1", "a vector of 12"),
        ):
            with self.subTest(cause):
                self.assert_refused(server.solve("A", content, query), 400, "invalid_input", cause)
        many = "dampings=" + ",".join(["1"] * 1000)
        self.assert_refused(server.solve("A", npy(self.b), many), 413, "too_large")
