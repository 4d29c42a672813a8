"""Turns the fault kit on the product. `python -m tests.faults.campaign --help` has the options of the long run.

A seed gives a schedule: a program of topics, sets and sometimes a mirror, three or four edits of it, changes by
outsiders, and kills of `up` or the operator. Proxies fault 2% to 16% of requests and events. A last `up --refresh` has
no faults. Then no message may be lost, nothing orphaned or owned twice, state and Git must equal the cluster, and no
status may have claimed what was not so. tests/faults/test_campaign.py sees each of these checks fail.

The API server, Git, Kafka and `rivvend` are real. Most schedules use a stand-in engine, and the operator runs in the
test's process. No schedule has a ClusterWatchRule, Secrets, consent to a loss, or a change of front.

A topic may be in no state for a while if `up` is killed during a create or a takeover, or if the connection to Kafka
fails between a create and the reading of its id. The campaign counts those, and fails on any other orphan.
"""
