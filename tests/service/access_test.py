"""Host, Origin, the token and names. Every server here listens on loopback."""

from pathlib import Path

from server import Case, npz

TOKEN = "correct-horse-battery"


class Access(Case):
    def test_host(self):
        server = self.serve()
        self.assertIn("http://127.0.0.1:", server.greeting)
        for host in ("localhost", "LOCALHOST:1", "127.0.0.1:80", "[::1]:80", "[::1]"):
            answer = server.call("GET", "/healthz", headers={"Host": host})
            self.assertEqual(answer.status, 200, host)
        for host in ("a.test", "localhost.a.test", "127.0.0.1.a.test", "localhost:@a"):
            answer = server.call("GET", "/healthz", headers={"Host": host})
            self.assert_refused(answer, 403, "forbidden", "Host")

    def test_origin(self):
        server = self.serve_a()
        for host in ("127.0.0.1", "localhost"):
            headers = {"Origin": f"http://{host}:{server.port}"}
            self.assertEqual(server.call("GET", "/metrics", None, headers).status, 200)
        for origin in (f"http://a.test:{server.port}", "http://localhost:1", "null"):
            answer = server.call("DELETE", "/v1/matrices/A", None, {"Origin": origin})
            self.assert_refused(answer, 403, "forbidden", "Origin")
        self.assert_serves(server)

    def test_token(self):
        Path("token").write_text(TOKEN + "\r\n")
        server = self.serve("--token-file token")
        right = {"Authorization": f"bearer {TOKEN}"}
        self.assertEqual(server.call("GET", "/healthz").status, 200)
        wrong = ["", "Bearer", TOKEN, f"Basic  {TOKEN}", f"Bearer {TOKEN[:-1]}"]
        wrong += [f"Bearer {TOKEN}{TOKEN}", f"Bearer {TOKEN.upper()}"]
        for given in wrong:
            for path in ("/v1/matrices", "/metrics", "/openapi.json", "/nothing"):
                answer = server.call("GET", path, None, {"Authorization": given})
                self.assert_refused(answer, 401, "unauthorized")
                self.assertEqual(answer.headers["WWW-Authenticate"], "Bearer")
                self.assertNotIn(TOKEN.encode(), answer.body)
        self.assert_refused(server.put("A", npz(self.a)), 401, "unauthorized")
        created = server.call("PUT", "/v1/matrices/A", npz(self.a), right)
        self.assertEqual(created.status, 201)
        server.process.terminate()
        server.expect_exit(0)
        self.assertNotIn(TOKEN, server.log() + server.greeting)

    def test_will_not_start_unsafely(self):
        # The port is taken, so that nothing would listen even if the check failed.
        taken = f"--port {self.serve().port}"
        self.assert_will_not_start(f"{taken} --host 0.0.0.0", "needs --token-file")
        self.assert_will_not_start(f"{taken} --token-file absent", "cannot open absent")
        for content in ("", " \n", f"{TOKEN} {TOKEN}"):
            Path("token").write_text(content)
            outcome = self.assert_will_not_start(f"{taken} --token-file token", "one token")
            self.assertNotIn(TOKEN, outcome.stderr)
        self.assert_will_not_start(taken, "cannot listen")

    def test_names_cannot_leave_the_store(self):
        server = self.serve("--store outer/store")
        Path("outer/kept.npz").write_text("kept")
        names = ["..", ".a", "-a", "..%2Fkept", "%2e%2e", "a%00", "a%0a", "a%20b"]
        for name in [*names, "%C3%A9", "a%5Cb", "a" * 129]:
            for method in ("PUT", "DELETE"):
                answer = server.call(method, f"/v1/matrices/{name}", npz(self.a))
                self.assert_refused(answer, 400, "invalid_input", "not a matrix name")
        Path("outer/store/link.npz").symlink_to("../kept.npz")
        self.assert_refused(server.put("link", npz(self.a)), 507, "store_failed")
        self.assertEqual(Path("outer/kept.npz").read_text(), "kept")
        server.upload("a..B_1-x.gz", self.a)
        found = sorted(path.name for path in Path("outer").rglob("*"))
        self.assertEqual(found, ["a..B_1-x.gz.npz", "kept.npz", "link.npz", "store"])
