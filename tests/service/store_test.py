"""What was acknowledged is served again, however the server ended."""

import http.client
import os
import resource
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

        for _ in range(12):
            uploader = threading.Thread(target=replace_until_killed, args=[server])
            uploader.start()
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
        self.assertGreater(versions[-1], 1)

    def test_failed_replacements_leave_the_old_matrix(self):
        def small_disk():
            resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))

        server = self.serve_a("--store store", preexec_fn=small_disk)
        new = npy(2 * self.a)
        self.assert_refused(server.put("A", new[:-1]), 400, "invalid_input")
        answer = server.put("A", npy(self.array((200, 100))))
        self.assert_refused(answer, 507, "store_failed", "cannot write")
        put = b"PUT /v1/matrices/A HTTP/1.1\r\n"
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
