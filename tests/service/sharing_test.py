"""Many clients on one matrix: each gets the answer that it would have had alone."""

import contextlib
import select
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from server import ENDLESS, NPY, Case, landweber, least_squares, npy, npz

# On diag(1, 1e-6), b = (1, 0) is solved at once, and b = (1, 1) not in a lifetime.
UNEVEN = "momentum=0&step=0.5&tol=1e-9&max-iterations=1e15"
EASY, HARD = npy([1.0, 0]), npy([1.0, 1])


def has_answer(client):
    return bool(select.select([client.sock], [], [], 0)[0])


class Sharing(Case):
    def test_concurrent_clients_get_their_own_answers(self):
        server = self.serve()
        matrices = {"A": self.array((300, 200), "complex128"), "S": self.array((40, 40))}
        matrices["S"] += 20 * np.eye(40)
        # `auto` tries CG on this one, and has to give it up.
        matrices["G"] = np.diag([0, *self.random.uniform(1, 2, 199)])
        for name, a in matrices.items():
            server.upload(name, a)
        inverses = {name: np.linalg.pinv(a) for name, a in matrices.items()}
        queries = ["", "method=lsqr&precondition=diagonal"]

        def run_client(k):
            random, client = np.random.default_rng(k), server.client()
            name = "ASG"[k % 3]
            path = f"/v1/matrices/{name}/solve?{queries[k % 4 == 0]}"
            for _ in range(8):
                b = random.normal(size=len(matrices[name])) * 10.0 ** (5 * k - 60)
                x = client.call("POST", path, npy(b), NPY).x
                self.assert_close(x, inverses[name] @ b, 1e-7)

        with ThreadPoolExecutor(24) as pool:
            list(pool.map(run_client, range(24)))

    def iterations_for(self, server, seconds):
        query = "step=1e-9&momentum=0&iterations=3000"
        took = min(server.solve("A", npy(self.b), query).json["seconds"]["solve"] for _ in range(3))
        return int(3000 * seconds / took)

    def test_waiting_solves_run_as_one_and_a_bad_one_spoils_nothing(self):
        server = self.serve_a()
        count = self.iterations_for(server, 0.2)
        query = f"step=1e-9&momentum=0&iterations={count}"
        for bad in ([], [np.full(30, 1e308)]):
            vectors = [self.array(30) for _ in range(6)]
            clients = [server.begin_solve("A", npy(b), query) for b in vectors + bad]
            answers = [client.answer() for client in clients]
            for b, answer in zip(vectors, answers):
                self.assert_close(answer.x, landweber(self.a, b, 1e-9, count))
            if bad:
                self.assert_refused(answers[-1], 400, "invalid_input", "b holds a NaN")
                self.assertNotIn("column", answers[-1].json["error"])
            else:
                self.assertGreater(max(answer.json["batch"] for answer in answers), 1)

    def test_short_solves_pass_long_ones(self):
        server = self.serve_a()
        long = [server.begin_endless("A", npy(self.b), f"{ENDLESS}&damp={k}") for k in range(6)]
        for _ in range(3):
            self.assert_serves(server)
        self.assertFalse(any(map(has_answer, long)))

    def test_one_right_hand_side_passes_thousands(self):
        server = self.serve_a()
        query = "iterations=5000"
        many = server.begin_endless("A", npy(self.array((30, 10000))), query)
        time.sleep(0.2)
        x = server.solve("A", npy(self.b), query).x
        self.assert_close(x, least_squares(self.a, self.b))
        self.assertFalse(has_answer(many))

    def test_being_passed_changes_no_bit(self):
        server = self.serve_a("--deterministic")
        count = self.iterations_for(server, 1)
        query = f"step=1e-9&momentum=0.5&iterations={count}&precondition=diagonal"
        alone = server.solve("A", npy(self.b), query).json["x"]
        long = server.begin_solve("A", npy(self.b), query)
        passed = 0
        while not has_answer(long):
            b, damp = self.array(30), 3 * np.eye(12)
            x = server.solve("A", npy(b), "precondition=diagonal&damp=3").x
            self.assert_close(x, least_squares(np.r_[self.a, damp], np.r_[b, [0] * 12]))
            passed += 1
        self.assertGreater(passed, 2)
        self.assertEqual(long.answer().json["x"], alone)

    def test_columns_of_a_batch_end_and_leave_on_their_own(self):
        server = self.serve()
        server.upload("A", np.diag([1, 1e-6]))
        for _ in range(20):  # Until they all arrive while the first holds them back.
            clients = [server.begin_solve("A", HARD, UNEVEN) for _ in range(3)]
            answer = server.solve("A", EASY, UNEVEN)
            self.assert_close(answer.x, [1, 0])
            if answer.json["batch"] >= 3:
                break
            for client in clients:
                client.close()
            server.await_metric("queue_length", 0)
        else:
            self.fail("no batch formed")
        while clients:
            server.await_metric("queue_length", len(clients))
            self.assertFalse(any(map(has_answer, clients)))
            clients.pop().close()
        server.await_metric("queue_length", 0)

    def test_hanging_up_cancels_a_solve_that_runs_or_waits(self):
        server = self.serve_a()
        running = server.begin_endless("A", npy(self.b))
        waiting = server.begin_endless("A", npy(self.b))
        time.sleep(0.05)
        waiting.sock.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        waiting.close()
        server.await_metric("queue_length", 1)
        self.assertFalse(has_answer(running))
        running.close()
        server.await_metric("queue_length", 0)
        server.await_metric("buffered_bytes", 0)

    def test_hanging_up_is_noticed_behind_requests_sent_ahead(self):
        server = self.serve_a()
        request = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nPadding: " + b"x" * 10000 + b"\r\n\r\n"
        for count in (8, 3000):  # The second fills the sockets' buffers too.
            client = server.begin_endless("A", npy(self.b))
            client.sock.settimeout(0.1)
            with contextlib.suppress(TimeoutError):
                client.sock.sendall(request * count)
            client.close()
            server.await_metric("queue_length", 0)

    def test_a_client_that_sends_far_ahead_gets_every_answer(self):
        server = self.serve_a()
        client = server.begin_solve("A", npy(self.b), f"{ENDLESS}&time-limit=0.8")
        request = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nPadding: " + b"x" * 10000 + b"\r\n"
        client.sock.sendall((request + b"\r\n") * 8 + request + b"Connection: close\r\n\r\n")
        with client.sock.makefile("rb") as stream:
            self.assertEqual(stream.read().count(b"HTTP/1.1 200 OK"), 10)

    def test_each_has_its_own_time_limit(self):
        server = self.serve_a()
        query = f"{ENDLESS}&time-limit=0.5"
        for client in [server.begin_solve("A", npy(self.b), query) for _ in range(3)]:
            report = client.answer().json
            self.assertEqual((report["status"], report["batch"]), ("time_limit", 1))
            self.assertGreater(report["iterations"], 0)

    def test_a_solve_keeps_a_matrix_that_is_replaced_or_deleted(self):
        server = self.serve_a("--store store")
        client = server.begin_endless("A", npy(self.b), f"{ENDLESS}&time-limit=1.5")
        self.assert_serves(server)
        other = self.array((5, 4))
        server.upload("A", other)
        self.assert_serves(server, other)
        self.assertEqual(server.call("DELETE", "/v1/matrices/A").status, 204)
        self.assert_close(client.answer().x, least_squares(self.a, self.b), 1e-6)
        server.await_metric("resident_bytes", 0)

    def test_solves_race_with_replacements(self):
        server = self.serve("--store store")
        server.upload("A", np.eye(3))

        def run_client(k):
            for scale in range(1, 16):
                if k < 2:
                    self.assertIn(server.put("A", npz(scale * np.eye(3))).status, (200, 409))
                else:
                    x = server.solve("A", npy([k, 1.0, 2])).x
                    self.assert_close(x * round(1 / x[1]), [k, 1, 2])

        with ThreadPoolExecutor(6) as pool:
            list(pool.map(run_client, range(6)))
