"""A plan as people read it: in a terminal, as Markdown, and as a pull request's comment."""

from pulumi_truing.report._markdown import markdown
from pulumi_truing.report._posting import post
from pulumi_truing.report._rest import CommentError
from pulumi_truing.report._text import text

__all__ = ["CommentError", "markdown", "post", "text"]
