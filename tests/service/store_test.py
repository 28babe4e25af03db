"""What was acknowledged is served again, however the server ended."""

import http.client
import os
import resource
import socket
import threading
import time
from pathlib import Path

import numpy as np
from scipy import sparse
from server import BANNER, Case, npy, npz


class Store(Case):
    def restart(self, server, arguments=""):
        server.kill()
        return self.serve(f"--store store {arguments}")

    def test_files_are_scipys_and_keep_their_type(self):
        server = self.serve_a("--store store")
        server.upload("C?precision=single&field=complex", self.a)
        server.upload("gone", self.a)
        server.call("DELETE", "/v1/matrices/gone")
        server.put("empty", BANNER + b"0 2 0\n")
        server = self.restart(server, "--precision single")
        listed = server.call("GET", "/v1/matrices").json["matrices"]
        self.assertEqual(
            {matrix["name"]: matrix["scalar"] for matrix in listed},
            {"A": "float64", "C": "complex64", "empty": "float64"},
        )
        self.assert_serves(server)
        np.testing.assert_array_equal(sparse.load_npz("store/A.npz").toarray(), self.a)

    def test_killed_at_any_moment(self):
        """Version k is k times the identity, so a solve shows which is served."""
        size = 20000
        server = self.serve("--store store")
        server.upload("A", sparse.eye(size))
        versions = [1]

        def replace_until_killed(server):
            try:
                while True:
                    body = npz((versions[-1] + 1) * sparse.eye(size))
                    if server.put("A", body).status == 200:
                        versions.append(versions[-1] + 1)
            except (OSError, http.client.HTTPException):
                return

        for lives in range(12):
            uploader = threading.Thread(target=replace_until_killed, args=[server])
            uploader.start()
            if lives == 0:
                self.await_that(lambda: len(versions) > 1)
            time.sleep(self.random.uniform(0, 0.15))
            server.kill()
            uploader.join()
            server = self.restart(server)
            x = server.solve("A", npy(np.ones(size))).x
            served = round(1 / x[0])
            self.assertIn(served - versions[-1], (0, 1))
            self.assert_close(x, np.full(size, 1 / served))
            self.assertEqual(os.listdir("store"), ["A.npz"])
            versions.append(served)

    def test_failed_replacements_leave_the_old_matrix(self):
        def small_disk():
            resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))

        server = self.serve_a("--store store", preexec_fn=small_disk)
        new = npy(2 * self.a)
        self.assert_refused(server.put("A", new[:-1]), 400, "invalid_input")
        answer = server.put("A", npy(self.array((200, 100))))
        self.assert_refused(answer, 507, "store_failed", "cannot write")
        put = b"PUT /v1/matrices/A HTTP/1.1\r\nHost: localhost\r\n"
        # Each holds a whole file, in a request that never ends.
        for framing in (
            f"Content-Length: {len(new) + 1}\r\n\r\n",
            f"Transfer-Encoding: chunked\r\n\r\n{len(new):x}\r\n",
        ):
            client = server.raw(put + framing.encode() + new)
            server.await_metric("buffered_bytes", len(new))
            client.socket.close()
            server.await_metric("buffered_bytes", 0)
        self.assert_serves(server)
        self.assertEqual(os.listdir("store"), ["A.npz"])
        self.assert_serves(self.restart(server))

    def test_an_abandoned_upload_changes_nothing(self):
        server = self.serve_a("--store store")
        body = npy(self.array((3000, 1000)))
        client = server.client()
        client.request("PUT", "/v1/matrices/A", body)
        client.sock.shutdown(socket.SHUT_WR)
        self.assert_refused(client.answer(), 503, "cancelled")
        self.assert_serves(server)
        self.assertEqual(os.listdir("store"), ["A.npz"])
        self.assert_serves(self.restart(server))

    def test_a_slow_change_never_undoes_a_later_one(self):
        server = self.serve("--store store")
        body = npy(2 * self.a)

        def begin(method, name="A"):
            head = f"{method} /v1/matrices/{name} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
            client = server.raw(head.encode() + body[:100])
            server.await_metric("buffered_bytes", 100)
            return client

        def finish(client):
            client.socket.sendall(body[100:])
            return client.answer()

        for method in ("PUT", "DELETE"):
            slow = begin(method)
            server.upload("A", self.a)
            self.assert_refused(finish(slow), 409, "superseded")
            self.assert_serves(server)
            np.testing.assert_array_equal(sparse.load_npz("store/A.npz").toarray(), self.a)
        for status in (204, 404):
            slow = begin("PUT")
            self.assertEqual(server.call("DELETE", "/v1/matrices/A").status, status)
            self.assert_refused(finish(slow), 409, "superseded")
            self.assertEqual(os.listdir("store"), [])
        slow = begin("PUT")
        self.assert_refused(server.put("A", b"no matrix"), 400, "invalid_input")
        server.upload("B", self.a)
        self.assertEqual(finish(slow).status, 201)

    def test_what_fitted_fits_after_a_restart(self):
        large, small = self.array((300, 300)), self.array((200, 200))
        roomy = self.serve()
        roomy.upload("Z", large)
        # What a matrix holds depends on the back end. This is room to upload the two, but in one order only.
        limit = f"--max-memory {int(roomy.metric('resident_bytes')) + 13 * small.size}"
        tight = self.serve(limit)
        tight.upload("A", small)
        self.assert_refused(tight.put("Z", npz(large)), 507, "memory_full")

        server = self.serve(f"--store store {limit}")
        server.upload("Z", large)
        server.upload("A", small)
        for oldest, modified in (("A", 2), ("Z", 1)):
            os.utime(f"store/{oldest}.npz", (1, modified))
            server = self.restart(server, limit)
            self.assertEqual(server.call("GET", "/v1/matrices").json["not_loaded"], [])

    def test_the_newest_files_load_first(self):
        server = self.serve_a("--store store")
        server.upload("B", self.a)
        os.utime("store/A.npz", (1, 1))
        server = self.restart(server, "--max-matrices 1")
        self.assertEqual(server.call("GET", "/v1/matrices").json["not_loaded"], ["A"])

    def test_only_resident_matrices_count_against_the_limit(self):
        server = self.serve_a("--store store")
        server.upload("B", self.a)
        os.utime("store/B.npz", (1, 1))
        Path("store/broken.npz").write_bytes(b"the newest")
        server = self.restart(server, "--max-matrices 1")
        self.assert_serves(server)
        self.assertEqual(server.metric("matrices"), 1)
        self.assert_refused(server.put("B", npz(self.a)), 507, "too_many_matrices")
        self.assertEqual(server.call("DELETE", "/v1/matrices/A").status, 204)
        self.assertEqual(server.put("C", npz(self.a)).status, 201)

    def test_files_that_will_not_load_are_kept(self):
        server = self.serve_a("--store store")
        large = self.array((1000, 200))
        server.upload("large", large)
        Path("store/broken.npz").write_bytes(npz(self.a)[:-30])
        Path("store/notes.txt").write_text("not the server's")
        Path("store/.warpsolve-1-0.tmp").write_text("half a file")
        server = self.restart(server, "--max-memory 1M")
        self.assertIn("broken is stored, but did not load", server.log())
        listed = server.call("GET", "/v1/matrices").json
        self.assertEqual(listed["not_loaded"], ["broken", "large"])
        answer = server.solve("large", npy(self.b))
        self.assert_refused(answer, 503, "not_loaded", "--max-memory")
        self.assert_serves(server)
        self.assertEqual(server.call("DELETE", "/v1/matrices/broken").status, 204)
        self.assertEqual(set(os.listdir("store")), {"A.npz", "large.npz", "notes.txt"})
        self.assert_serves(self.restart(server), large, "large")

    def test_one_server_to_a_store(self):
        self.serve("--store store")
        self.assert_will_not_start("--port 0 --store store", "another server")
        Path("file").touch()
        self.assert_will_not_start("--port 0 --store file", "Not a directory")
