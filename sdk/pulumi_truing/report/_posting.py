"""Keeps one comment for each stack up to date."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pulumi_truing.automation import Plan
from pulumi_truing.report._markdown import markdown
from pulumi_truing.report._rest import CommentError, Interrupted, Rest
from pulumi_truing.report._services import GitHub, GitLab, Service

_PAUSES = (1.0, 3.0)
_NOT_ACCEPTED = "Give the job a token that is valid and has not expired"
_SUMMARY_LIMIT = 2**18  # a step's summary holds 1 MiB, and the step may report on several stacks


def post(plan: Plan, service: Literal["github", "gitlab"], *, env: Mapping[str, str] | None = None) -> bool:
    """Writes the job's summary and the comment, as `env` or the environment describes the job.

    Returns False if the job is not for a pull request. Raises `CommentError` if either could not be written.
    """
    env = os.environ if env is None else env
    if service not in ("github", "gitlab"):
        raise CommentError(f"there is no service {service!r}; there are github and gitlab")
    job: Service = GitHub(env) if service == "github" else GitLab(env)
    summary_error = None
    if service == "github" and (summary := env.get("GITHUB_STEP_SUMMARY")):
        try:
            with Path(summary).open("a", encoding="utf-8") as file:
                file.write(markdown(plan, commit=job.commit, limit=_SUMMARY_LIMIT) + "\n")
        except OSError as error:
            summary_error = CommentError(f"the job's summary could not be written: {error}")
    if job.number is not None:
        _comment(plan, job)
    if summary_error:
        raise summary_error
    return job.number is not None


def _comment(plan: Plan, job: Service) -> None:
    identity = hashlib.sha256(json.dumps([plan.project, plan.stack]).encode()).hexdigest()[:20]
    marker = f"<!-- truing {plan.command} {identity} -->"
    body = f"{marker}\n{markdown(plan, commit=job.commit, limit=job.limit - len(marker) - 1)}"
    try:
        rest = job.connect()
        # Each attempt looks again, since a request that failed may yet have made the comment.
        for pause in _PAUSES:
            try:
                return _write(job, rest, marker, body)
            except Interrupted:
                rest.pause(pause)
        return _write(job, rest, marker, body)
    except CommentError as error:
        advice = {401: _NOT_ACCEPTED, 403: job.needs, 404: job.needs}.get(error.status or 0)
        cause = f"{str(error).rstrip('.')}. {advice}" if advice else error
        raise CommentError(f"the comment was not posted: {cause}", error.status) from None
    except (KeyError, TypeError, ValueError, AttributeError):
        raise CommentError("the comment was not posted: the service's answer is not as its API documents") from None


def _write(job: Service, rest: Rest, marker: str, body: str) -> None:
    earlier = next((number for number, text in job.own_comments(rest) if text.startswith(marker)), None)
    try:
        job.write(rest, body, earlier)
    except CommentError as error:
        if earlier is None or error.status != 404:
            raise
        job.write(rest, body, None)  # it was deleted a moment ago
