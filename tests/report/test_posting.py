"""Against a mock of each service."""

import types

import attrs
import pytest

from pulumi_truing.report import CommentError, _rest, post
from tests.report.forge import TOKEN, Forge
from tests.report.test_rendering import entry, plan_of

PLAN = plan_of(entry("orders"))


@pytest.fixture(params=["github", "gitlab"])
def forge(request):
    with Forge(request.param) as running:
        yield running


@pytest.fixture
def github():
    with Forge("github") as running:
        yield running


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(_rest, "time", types.SimpleNamespace(sleep=taken.append, time=lambda: 1000.0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return taken


@pytest.fixture
def send(tmp_path):
    return lambda forge, plan=PLAN, **job: post(plan, forge.service, env=forge.job(tmp_path, **job))


def test_a_second_run_edits_the_first_comment_and_shows_its_own_commit(forge, send):
    send(forge)
    assert "c0ffee123456" in forge.bodies[0]
    send(forge, plan_of(), commit="decade99")
    (body,) = forge.bodies
    assert "No changes" in body and "decade99" in body and "c0ffee" not in body


def test_each_project_stack_and_command_keeps_its_own_comment(forge, send):
    others = [{"project": "billing"}, {"stack": "prod"}, {"command": "drift"}, {"project": "shop/dev", "stack": ""}]
    for edit in [{}, *others] * 2:
        send(forge, attrs.evolve(PLAN, **edit))
    assert len(forge.comments) == 5


def test_the_comment_is_found_on_a_late_page_among_imitations(forge, send):
    send(forge)
    ours = forge.comments.pop()["body"]
    for author in ["ada", "deployer[bot]"] * 120:
        forge.add(author, ours)
    forge.add(forge.account, f"Quoting another report:\n{ours}")
    forge.add(forge.account, ours)
    before = forge.bodies
    send(forge, plan_of())
    assert forge.bodies[:-1] == before[:-1]
    assert "No changes" in forge.bodies[-1]


@pytest.mark.parametrize("account", ["ada", "deployer[bot]"])
def test_a_personal_or_an_apps_token_finds_its_comment_too(github, send, account):
    github.account = account
    send(github)
    send(github)
    assert len(github.comments) == 1


def test_a_huge_plan_is_accepted_with_its_marker(github, send):
    send(github, plan_of(*(entry(f"topic-{number}") for number in range(5000))))
    assert "Left out" in github.bodies[0]


def test_a_token_that_cannot_comment_still_gets_the_jobs_summary(github, send, tmp_path, pauses):
    github.can_write = False
    (tmp_path / "summary.md").write_text("earlier\n")
    with pytest.raises(CommentError, match=r"403: Resource not accessible.*pull-requests: write"):
        send(github)
    assert (tmp_path / "summary.md").read_text().startswith("earlier\n### 🟢 Safe: 1 change")
    assert pauses == []


def test_an_expired_token_is_not_mistaken_for_one_that_lacks_a_permission(forge, tmp_path):
    env = forge.job(tmp_path) | {"GITHUB_TOKEN": "old", "GITLAB_TOKEN": "old"}
    with pytest.raises(CommentError, match=r"401: (Bad credentials|Token is expired)\. Give the job a token that is"):
        post(PLAN, forge.service, env=env)


def test_gitlabs_refusals_are_told_in_its_own_terms(send):
    with Forge("gitlab") as gitlab:
        gitlab.can_write = False
        with pytest.raises(CommentError, match=r"403: insufficient_scope\. The token needs the `api` scope, and a"):
            send(gitlab)
        gitlab.scripted = [("GET", 400, {}, {"error": "not now"})]
        with pytest.raises(CommentError, match=r"400: not now$"):
            send(gitlab)


def test_a_job_with_no_pull_request_needs_no_token_and_only_writes_its_summary(tmp_path):
    assert post(PLAN, "github", env={"GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"), "GITHUB_SHA": "abc"}) is False
    assert "at commit `abc`" in (tmp_path / "summary.md").read_text()


@pytest.mark.parametrize(
    ("status", "headers", "message", "waits"),
    [
        (429, {"Retry-After": 7}, "Retry later", [7, 7]),
        (403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1030}, "API rate limit exceeded", [30, 30]),
        (429, {"RateLimit-Remaining": 0, "RateLimit-Reset": 1005}, "Retry later", [5, 5]),
        (403, {}, "You have exceeded a secondary rate limit", [60, 120]),
    ],
)
def test_a_rate_limit_is_waited_out(forge, send, pauses, status, headers, message, waits):
    forge.scripted = [("GET", status, headers, message)] * 2
    send(forge)
    assert (pauses, len(forge.comments)) == (waits, 1)


def test_a_rate_limit_of_an_hour_is_not_waited_for(forge, send, pauses):
    forge.scripted = [("GET", 429, {"Retry-After": 3600}, "")]
    with pytest.raises(CommentError, match="3,600 s"):
        send(forge)
    assert (pauses, len(forge.requests)) == ([], 1)


def test_a_lost_reply_does_not_double_the_comment(forge, send):
    forge.loses_next_reply = True
    send(forge)
    assert len(forge.comments) == 1


def test_a_comment_deleted_meanwhile_is_written_anew(forge, send):
    send(forge)
    forge.scripted = [("PATCH" if forge.service == "github" else "PUT", 404, {}, "Not Found")]
    send(forge, plan_of())
    assert "No changes" in forge.bodies[-1]


def test_a_service_that_stays_down_is_given_up_on_without_repeating_the_token(forge, send):
    forge.scripted = [("GET", 503, {}, f"down for {TOKEN}")] * 9
    with pytest.raises(CommentError, match=r"503: down for \[secret\]"):
        send(forge)
    assert len(forge.requests) == 3


def test_the_token_follows_a_redirect_only_on_its_own_host(forge, send):
    with Forge(forge.service) as elsewhere:
        forge.scripted = [("GET", 307, {"Location": f"{elsewhere.url}/user"}, "")]
        with pytest.raises(CommentError, match="another host"):
            send(forge)
        assert elsewhere.requests == []
    forge.scripted = [("GET", 301, {"Location": f"{forge.url}/user"}, "Moved Permanently")]
    assert send(forge)


def test_a_next_page_on_another_host_is_never_fetched(forge, send):
    for _ in range(101):
        forge.add("ada", "hello")
    with Forge(forge.service) as elsewhere:
        forge.links_to = elsewhere.url
        if forge.service == "gitlab":  # which also gives the page's number
            assert send(forge)
        else:
            with pytest.raises(CommentError, match="another host"):
                send(forge)
        assert elsewhere.requests == []


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"GITHUB_TOKEN": ""}, "GITHUB_TOKEN or GH_TOKEN is not set"),
        ({"GITHUB_TOKEN": "hush\nhush"}, "no token has"),
        ({"GITHUB_API_URL": "api"}, "not an http or https URL"),
        ({"GITHUB_EVENT_PATH": "missing.json"}, "GITHUB_EVENT_PATH"),
    ],
)
def test_a_job_that_is_set_up_wrongly_is_told_how(github, tmp_path, variables, cause):
    with pytest.raises(CommentError, match=cause) as raised:
        post(PLAN, "github", env=github.job(tmp_path) | variables)
    assert "hush" not in str(raised.value)
    assert github.requests == []
