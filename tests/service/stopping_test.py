"""Signals, and the failure of a device."""

import signal

from server import ENDLESS, PROGRAM, Case, least_squares, npy


class Stopping(Case):
    def begin_upload(self, server, body):
        """Sends all but the last byte."""
        before = server.metric("buffered_bytes")
        head = f"PUT /v1/matrices/B HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        client = server.raw(head.encode() + body[:-1])
        server.await_metric("buffered_bytes", before + len(body) - 1)
        return client

    def test_sigterm_finishes_what_has_begun(self):
        server = self.serve_a("--store store")
        idle = server.client()
        idle.call("GET", "/healthz")
        body = npy(2 * self.a)
        uploading = self.begin_upload(server, body)
        solving = server.begin_endless("A", npy(self.b), f"{ENDLESS}&time-limit=3")
        server.process.terminate()
        self.assertEqual(idle.sock.recv(1), b"")
        with self.assertRaises(ConnectionError):
            server.call("GET", "/healthz")
        uploading.socket.sendall(body[-1:])
        self.assertEqual(uploading.answer().status, 201)
        answer = solving.answer()
        self.assertEqual(answer.headers["Connection"], "close")
        self.assert_close(answer.x, least_squares(self.a, self.b), 1e-6)
        server.expect_exit(0)
        self.assert_serves(self.serve("--store store"), 2 * self.a, "B")

    def test_a_second_signal_cancels(self):
        server = self.serve_a()
        uploading = self.begin_upload(server, npy(self.a))
        solving = server.begin_endless("A", npy(self.b))
        server.process.send_signal(signal.SIGINT)
        self.await_that(lambda: "stopping" in server.log())
        server.process.terminate()
        for client in (solving, uploading):
            self.assert_refused(client.answer(), 503, "cancelled")
        server.expect_exit(0)

    def test_a_failed_device_answers_503_and_exits(self):
        program = PROGRAM.with_name("warpsolve_failing_device")
        if not program.exists():
            self.skipTest(f"{program.name} is not built")
        server = self.serve_a("--store store", program=program)
        bystander = server.begin_endless("A", npy(self.b))
        answer = server.solve("A", npy(self.b), "iterations=719")
        self.assert_refused(answer, 503, "device_failed", "launch failure")
        self.assertEqual(bystander.answer().status, 503)
        server.expect_exit(3)
        self.assertIn("launch failure", server.log())
        self.assert_serves(self.serve("--store store"))
