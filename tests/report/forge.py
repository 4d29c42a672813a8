"""A mock of the comment APIs of GitHub and GitLab. It listens on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "token-of-the-job"
ACCOUNTS = {"ada": 1, "github-actions[bot]": 2, "deployer[bot]": 3, "project-bot": 4}
_ROUTES = {
    "github": (r"/repos/acme/infra/issues/7/comments", r"/repos/acme/infra/issues/comments/(\d+)", "PATCH", 65_536),
    "gitlab": (r"/projects/12/merge_requests/7/notes", r"/projects/12/merge_requests/7/notes/(\d+)", "PUT", 10**6),
}
_ERRORS = {
    "github": {
        "expired": (401, {}, {"message": "Bad credentials"}),
        "forbidden": (403, {"X-RateLimit-Remaining": 900}, {"message": "Resource not accessible by integration"}),
        "too long": (422, {}, {"message": "Validation Failed"}),
    },
    "gitlab": {
        "expired": (401, {}, {"error": "invalid_token", "error_description": "Token is expired."}),
        "forbidden": (403, {}, {"error": "insufficient_scope"}),
        "too long": (400, {}, {"message": "400 Bad request"}),
    },
}


class Forge:
    def __init__(self, service):
        self.service = service
        self.account = "github-actions[bot]" if service == "github" else "project-bot"
        self.comments, self.requests = [], []
        self.can_write = True
        self.scripted = []  # (method, status, headers, message): each answers the next request of its method
        self.loses_next_reply = False
        self.links_to = None
        forge = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, body = forge._answer(self.command, self.path, self.headers, json.loads(sent or "{}"))
                content = json.dumps(body).encode()
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(content)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = do_PATCH = do_PUT = answer

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def job(self, folder, commit="c0ffee1234567890"):
        """The variables of a CI job for pull request 7."""
        if self.service == "gitlab":
            names = {"CI_MERGE_REQUEST_PROJECT_ID": "12", "CI_PROJECT_ID": "99", "CI_MERGE_REQUEST_IID": "7"}
            names["CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"] = ""  # it is set only where the pipeline runs on a merge
            return names | {"CI_API_V4_URL": self.url, "GITLAB_TOKEN": TOKEN, "CI_COMMIT_SHA": commit}
        (folder / "event.json").write_text(json.dumps({"pull_request": {"number": 7, "head": {"sha": commit}}}))
        files = {"GITHUB_EVENT_PATH": str(folder / "event.json"), "GITHUB_STEP_SUMMARY": str(folder / "summary.md")}
        names = {"GITHUB_REPOSITORY": "acme/infra", "GITHUB_SHA": "a-merge-commit"}
        return files | names | {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": TOKEN}

    def add(self, author, body):
        by = {"user": {"login": author}} if self.service == "github" else {"author": {"id": ACCOUNTS[author]}}
        self.comments.append({"id": len(self.comments) + 100, "body": body, **by})
        return self.comments[-1]

    @property
    def bodies(self):
        return [comment["body"] for comment in self.comments]

    def _answer(self, method, target, headers, body):
        url = urlsplit(target)
        self.requests.append((method, url.path))
        if self.scripted and self.scripted[0][0] == method:
            _, status, extra, message = self.scripted.pop(0)
            return status, extra, {"message": message}
        errors = _ERRORS[self.service]
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            return errors["expired"]
        collection, single, editing, limit = _ROUTES[self.service]
        forbidden = errors["forbidden"]
        if url.path == "/user":
            return (
                forbidden
                if "[bot]" in self.account
                else (200, {}, {"login": self.account, "id": ACCOUNTS[self.account]})
            )
        if url.path == "/graphql":
            return 200, {}, {"data": {"viewer": {"login": self.account}}}
        if method == "GET" and url.path == collection:
            return self._page(url)
        if not self.can_write:
            return forbidden
        if len(body["body"]) > limit:
            return errors["too long"]
        if method == "POST" and url.path == collection:
            comment = self.add(self.account, body["body"])
            lost, self.loses_next_reply = self.loses_next_reply, False
            return (502, {}, {"message": "Bad Gateway"}) if lost else (201, {}, comment)
        if method == editing and (match := re.fullmatch(single, url.path)):
            (comment,) = [each for each in self.comments if each["id"] == int(match[1])]
            comment["body"] = body["body"]
            return 200, {}, comment
        return 404, {}, {"message": "Not Found"}

    def _page(self, url):
        query = {key: values[-1] for key, values in parse_qs(url.query).items()}
        size, page = min(int(query.get("per_page", 20)), 100), int(query.get("page", 1))
        headers = {}
        if more := page * size < len(self.comments):
            link = f"{self.links_to or self.url}{url.path}?per_page={size}&page="
            headers["Link"] = f'<{link}1>; rel="first", <{link}{page + 1}>; rel="next"'
        if self.service == "gitlab":
            headers["X-Next-Page"] = page + 1 if more else ""
        newest_first = self.service == "gitlab" and query.get("sort") != "asc"
        return 200, headers, self.comments[:: -1 if newest_first else 1][(page - 1) * size : page * size]
