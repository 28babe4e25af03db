"""Past each limit comes a JSON error, and the service carries on."""

import gzip
import json
import os
import select
import socket
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from scipy import sparse
from server import BACKEND, BANNER, ENDLESS, NPY, PATIENCE, PROGRAM, Case, least_squares, npy, npz, saved

PUT = b"PUT /v1/matrices/A HTTP/1.1\r\nHost: localhost\r\n"
# A sanitizer's own memory grows, and AddressSanitizer looks for leaks at exit.
SANITIZED = bool(os.environ.get("WARPSOLVE_SANITIZE"))


class Sizes(Case):
    def test_body(self):
        server = self.serve_a("--max-body 100K")
        exact = (BANNER + b"1 1 1\n1 1 2\n").ljust(100 << 10, b"\n")
        for body in (exact, iter([exact]), gzip.compress(exact)):
            self.assertLess(server.put("B", body).status, 300)
        over = exact + b"\n"
        zeros = saved(np.savez_compressed, np.zeros((30, 1000)))
        for body in (over, iter([over]), over * 200, gzip.compress(over), zeros):
            self.assert_refused(server.put("A", body), 413, "too_large", "--max-body")
        for body in (over, iter([over]), gzip.compress(over), zeros):
            self.assert_refused(server.solve("A", body), 413, "too_large", "--max-body")
        unsent = PUT + b"Expect: 100-continue\r\nContent-Length: 102401\r\n\r\n"
        self.assert_refused(server.raw(unsent).answer(), 413, "too_large")
        self.assert_serves(server)

    def test_headers(self):
        server = self.serve()
        for size in (17 << 10, 1 << 20):
            answer = server.call("GET", "/healthz", headers={"Padding": "x" * size})
            self.assert_refused(answer, 431, "headers_too_large")

    def test_resident_memory(self):
        server = self.serve("--max-memory 4M")
        a = self.array((1000, 100))
        answers = [server.put(f"M{k}", npz(a)) for k in range(6)]
        self.assertEqual(answers[0].status, 201)
        self.assert_refused(answers[-1], 507, "memory_full", "--max-memory")
        self.assertLessEqual(server.metric("resident_bytes"), 4 << 20)
        self.assert_refused(server.put("M0", npz(2 * a)), 507, "memory_full")
        self.assert_serves(server, a, "M0")
        server.call("DELETE", "/v1/matrices/M0")
        self.await_that(lambda: server.put("M5", npz(a)).status == 201)

    def test_solves_queue_when_there_is_no_memory_to_pass(self):
        used = int(self.serve_a().metric("resident_bytes"))
        roomy = self.serve_a(f"--max-memory {2 * used}")
        roomy.upload("B", np.eye(1))
        long = [roomy.begin_solve("A", npy(self.b), f"{ENDLESS}&time-limit=0.05&damp={k}") for k in range(8)]
        self.assert_serves(roomy)
        for client in long:
            self.assertEqual(client.answer().json["status"], "time_limit")

    def test_many_columns_run_in_narrower_groups(self):
        # Room for a few columns' vectors, beside whatever this back end holds for the matrix.
        limit = f"--max-memory {int(self.serve_a().metric('resident_bytes')) + 13000}"
        server = self.serve_a(limit)
        b = self.array((30, 37))
        self.assert_close(server.solve("A", npy(b)).x.T, least_squares(self.a, b))
        report = server.solve("A", npy(b), f"{ENDLESS}&time-limit=0.1").json
        self.assertEqual(report["columns"][-1]["iterations"], 0)
        b[:, -1] = 1e308
        self.assert_refused(server.solve("A", npy(b)), 400, "invalid_input", "past the first")
        answer = self.serve_a(f"{limit} --deterministic").solve("A", npy(b))
        self.assert_refused(answer, 507, "memory_full", "the vectors of this solve")

    def test_a_long_restart_counts_against_the_memory(self):
        server = self.serve("--max-memory 2M")
        server.upload("A", sparse.diags(np.linspace(1, 2, 2000)))
        b = npy(np.ones(2000))
        self.assert_refused(
            server.solve("A", b, "restart=500"), 507, "memory_full", "the vectors of this solve"
        )
        self.assertEqual(server.solve("A", b, "restart=20").status, 200)

    def test_multigrid_counts_against_the_memory(self):
        a = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (3000, 3000))
        b = npy(np.ones(3000))
        roomy = self.serve()
        roomy.upload("A", a)
        used = int(roomy.metric("resident_bytes"))
        self.assertEqual(roomy.solve("A", b).json["precondition"], "amg")
        self.assertGreater(roomy.metric("resident_bytes"), used + 2 * 12 * a.nnz)
        tight = self.serve(f"--max-memory {used + 12 * a.nnz}")
        tight.upload("A", a)
        report = tight.solve("A", b).json
        self.assertEqual((report["status"], report["multigrid"]), ("converged", None))
        self.assert_refused(tight.solve("A", b, "precondition=amg"), 507, "memory_full", "preconditioner")

    def test_idle_vectors_give_way(self):
        a = sparse.eye(3600, 500)
        server = self.serve("--max-memory 2M")

        def fill(name):
            self.assertEqual(server.solve(name, npy(self.array((3600, 16)))).status, 200)
            self.assertGreater(server.metric("resident_bytes"), 1.7 * 2**20)

        server.upload("A", a)
        one = server.metric("resident_bytes")
        fill("A")
        server.upload("B", a)
        self.assertEqual(server.metric("resident_bytes"), 2 * one)
        fill("A")
        fill("B")
        server.call("DELETE", "/v1/matrices/B")
        server.await_metric("resident_bytes", one)

        running = server.begin_endless("A", npy(self.array(3600)))
        time.sleep(0.1)
        fill("A")
        server.upload("B", a)
        self.assertFalse(select.select([running.sock], [], [], 0)[0])

    def test_solves_race_with_giving_way(self):
        a = sparse.eye(3000, 500)
        server = self.serve("--max-memory 2M")
        for name in "AB":
            server.upload(name, a)
        b = self.array((3000, 16))

        def run_client(k):
            for _ in range(15):
                if k == 0:
                    self.assertIn(server.put("C", npz(a)).status, (200, 201, 507))
                else:
                    self.assert_close(server.solve("AB"[k % 2], npy(b), headers=NPY).x, b[:500])

        with ThreadPoolExecutor(5) as pool:
            list(pool.map(run_client, range(5)))

    def test_small_matrices_keep_no_threads(self):
        server = self.serve("--threads 8")
        for k in range(30):
            server.upload(f"M{k}", np.eye(2))
        self.assertLess(len(os.listdir(f"/proc/{server.process.pid}/task")), 30)
        if BACKEND == "cpu":
            self.assertIn("8 threads", server.put("L", npy(self.array((2000, 500)))).json["plan"])

    def test_number_of_matrices(self):
        server = self.serve_a("--max-matrices 1")
        answer = server.put("B", npz(self.a))
        self.assert_refused(answer, 507, "too_many_matrices", "--max-matrices")
        self.assertEqual(server.put("A", npz(self.a)).status, 200)

    def test_small_bodies_that_declare_much(self):
        server = self.serve("--max-memory 64M --max-buffered 64M")
        server.upload("A", sparse.eye(250))
        before = server.memory()
        for size in (b"2000000000 2000000000 9000000000", b"16000000 16000000 1"):
            answer = server.put("B", BANNER + size + b"\n1 1 1\n")
            self.assert_refused(answer, 507, "memory_full")
        for size in (b"250 65536 1", b"250 1 9000000000"):
            answer = server.solve("A", BANNER + size + b"\n1 1 1\n")
            self.assertIn(answer.status, (400, 413), answer.body)
        self.assertLess(server.memory() - before, 64 << 20)
        answer = server.solve("A", gzip.compress(b"0\n" * 10**7))
        self.assert_refused(answer, 413, "too_large", "--max-buffered")

    def test_buffers(self):
        server = self.serve_a("--max-buffered 1M")
        holder = server.raw(PUT + b"Content-Length: 1000000\r\n\r\n" + b" " * 900000)
        server.await_metric("buffered_bytes", 900000)
        large = npy(self.array((500, 100)))
        self.assert_refused(server.put("B", large), 503, "buffers_full")
        self.assert_serves(server)
        holder.socket.close()
        server.await_metric("buffered_bytes", 0)
        self.assertEqual(server.put("B", large).status, 201)


class Load(Case):
    def test_queue(self):
        server = self.serve_a("--max-queue 2")
        clients = [server.begin_endless("A", npy(self.b)) for _ in range(2)]
        for answer in (server.solve("A", npy(self.b)), server.put("B", npz(self.a))):
            self.assert_refused(answer, 429, "queue_full", "--max-queue")
            self.assertEqual(answer.headers["Retry-After"], "1")
        self.assertEqual(server.call("GET", "/healthz").status, 200)
        clients[0].close()
        server.await_metric("queue_length", 1)
        client = server.client()
        for _ in range(50):
            answer = client.call("POST", "/v1/matrices/A/solve", npy(self.b))
            self.assertEqual(answer.status, 200)

    def test_connections(self):
        server = self.serve("--max-connections 3")
        clients = [server.client() for _ in range(3)]
        for client in clients:
            self.assertEqual(client.call("GET", "/healthz").status, 200)
        for _ in range(300):
            answer = server.call("GET", "/healthz")
            self.assert_refused(answer, 503, "too_many_connections")
        self.assertEqual(clients[0].call("GET", "/healthz").status, 200)
        clients[0].close()
        self.await_that(lambda: server.call("GET", "/healthz").status == 200)

    def test_solve_time(self):
        server = self.serve_a("--max-solve-time 0.7")
        for client in [server.begin_solve("A", npy(self.b), ENDLESS) for _ in range(3)]:
            answer = client.answer()
            self.assert_refused(answer, 503, "solve_time_exceeded", "--max-solve-time")
        self.assert_serves(server)

    def test_a_shorter_time_limit_always_gives_an_answer(self):
        server = self.serve_a("--max-solve-time 1")
        for limit in (0.7, 0.999):
            query = f"{ENDLESS}&time-limit={limit}"
            for client in [server.begin_solve("A", npy(self.b), query) for _ in range(4)]:
                report = client.answer().json
                self.assertEqual(report.get("status"), "time_limit", report)
                self.assertLess(report["seconds"]["queue"], 0.7)

    def test_slow_senders(self):
        server = self.serve_a("--client-timeout 0.5")
        idle = server.raw()
        self.assertEqual(idle.socket.recv(1), b"")
        for start in (PUT + b"Slow: ", PUT + b"Content-Length: 100000\r\n\r\n"):
            client = server.raw(start)
            while not select.select([client.socket], [], [], 0.02)[0]:
                client.socket.sendall(b"x")
            self.assert_refused(client.answer(), 408, "too_slow", "--client-timeout")
        self.assert_serves(server)

    def test_steady_senders_and_long_solves_are_not_slow(self):
        server = self.serve_a("--client-timeout 1")
        solving = server.begin_solve("A", npy(self.b), f"{ENDLESS}&time-limit=1.5")

        def pieces():
            yield BANNER + b"1 1 1\n1 1 2\n"
            for _ in range(15):
                time.sleep(0.1)
                yield b"\n" * (64 << 10)

        self.assertEqual(server.put("B", pieces()).status, 201)
        self.assertEqual(solving.answer().json["status"], "time_limit")

    def test_a_client_that_never_reads(self):
        server = self.serve("--client-timeout 0.5")
        server.upload("A", self.array((1, 600000)))
        client = server.raw()
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        post = b"POST /v1/matrices/A/solve?iterations=1 HTTP/1.1\r\nHost: localhost\r\n"
        client.socket.sendall(post + b"Content-Length: 1\r\n\r\n1")
        server.await_metric("solve_seconds_count", 1)
        server.await_metric("buffered_bytes", 0)
        server.await_metric("connections", 1)

    def test_memory_is_flat(self):
        requests = 4000 if SANITIZED else 100000
        server = self.serve_a()
        Path("b.npy").write_bytes(npy(self.b))

        def send(count):
            command = [PROGRAM.with_name("warpsolve-load"), f"--port={server.port}"]
            command += ["/v1/matrices/A/solve?iterations=3", "b.npy", "--clients=1,8"]
            lines = subprocess.check_output([*command, f"--requests={count // 2}"], timeout=10 * PATIENCE)
            sent = sum(json.loads(line)["requests"] for line in lines.splitlines())
            self.assertGreaterEqual(sent, count)
            return server.memory()

        before = send(requests // 10)
        after = send(requests)
        print(f"resident: {before} bytes, and {after} after {requests} more requests")
        if not SANITIZED:
            # The allocator's smallest block, leaked by each, would come to 3.2 MB.
            self.assertLess(after - before, 2 << 20)
        server.await_metric("buffered_bytes", 0)

    @unittest.skipIf(SANITIZED, "it measures memory")
    def test_replaced_matrices_are_not_kept_by_each_thread(self):
        server = self.serve_a()
        query = f"{ENDLESS}&time-limit=0.3"
        for client in [server.begin_solve("A", npy(self.b), f"{query}&damp={k}") for k in range(16)]:
            self.assertEqual(client.answer().status, 200)
        self.run_program("generate wide -o wide.npz")
        body = Path("wide.npz").read_bytes()
        server.put("B", body)
        before = server.memory()
        for _ in range(24):
            self.assertEqual(server.put("B", body).status, 200)
        self.assertLess(server.memory() - before, 16 * len(body))

    def test_bad_limits(self):
        for arguments in (
            "--max-body 0",
            "--max-memory 1X",
            "--max-memory K",
            "--max-queue 1.5",
            "--client-timeout 0",
            "--port 65536",
        ):
            self.assert_will_not_start(arguments, arguments.split()[0])
