"""What RFC 9110 and RFC 9112 ask of any server."""

import time
from email.utils import parsedate_to_datetime

from server import Case, npz


class Protocol(Case):
    def test_an_absolute_target_names_the_host(self):
        server = self.serve()
        request = "GET http://{}/healthz HTTP/1.1\r\nHost: {}\r\n\r\n"
        self.assertEqual(server.raw(request.format("localhost", "a.test").encode()).answer().status, 200)
        answer = server.raw(request.format("a.test", "localhost").encode()).answer()
        self.assert_refused(answer, 403, "forbidden", "Host")

    def test_there_is_one_host_header(self):
        server = self.serve()
        for hosts in (b"", 2 * b"Host: localhost\r\n"):
            answer = server.raw(b"GET /healthz HTTP/1.1\r\n" + hosts + b"\r\n").answer()
            self.assert_refused(answer, 400, "invalid_input", "one Host")
        self.assertEqual(server.raw(b"GET /healthz HTTP/1.0\r\n\r\n").answer().status, 200)

    def test_http_1_0_gets_no_interim_response(self):
        body = npz(self.a)
        head = f"PUT /v1/matrices/A HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
        client = self.serve().raw(head.encode())
        time.sleep(0.1)
        client.socket.sendall(body)
        with client.socket.makefile("rb") as lines:
            self.assertEqual(lines.readline().split()[1], b"201")

    def test_responses_are_dated(self):
        server = self.serve()
        for path in ("/healthz", "/nowhere"):
            date = parsedate_to_datetime(server.call("GET", path).headers["Date"])
            self.assertAlmostEqual(date.timestamp(), time.time(), delta=60)
