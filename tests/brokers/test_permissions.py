import pytest

from truing.brokers.permissions import lost_access
from truing.brokers.state import Acl

READS, WRITES = Acl("User:ada", "Read"), Acl("User:ada", "Write")
ALL_READ = Acl("User:*", "Read")


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        ({READS}, {READS, WRITES}, []),
        ({READS, WRITES}, {READS}, [("User:ada", "*", ("Write",))]),
        ({READS}, set(), [("User:ada", "*", ("Read", "Describe"))]),
        ({READS, ALL_READ}, {ALL_READ}, []),
        ({READS}, {Acl("User:ada", "All")}, []),
        ({ALL_READ}, {READS}, [("User:*", "*", ("Read", "Describe"))]),
        ({ALL_READ}, {ALL_READ, Acl("User:ada", "Read", "Deny")}, [("User:ada", "*", ("Read",))]),
        ({READS}, {READS, Acl("User:ada", "Read", "Deny", "10.0.0.1")}, [("User:ada", "10.0.0.1", ("Read",))]),
        ({READS}, {READS, Acl("User:bob", "All", "Deny")}, []),
    ],
)
def test_only_access_that_was_there_and_is_gone_counts_as_lost(before, after, lost):
    found = lost_access(frozenset(before), frozenset(after))
    assert [(each.principal, each.host, each.operations) for each in found] == lost
    assert not any(each.only_if_open for each in found)


def test_a_first_acl_shuts_out_everyone_else_where_the_cluster_was_open():
    (loss,) = lost_access(frozenset(), frozenset({Acl("User:ada", "All")}))
    assert (loss.principal, loss.only_if_open) == ("User:*", True)
