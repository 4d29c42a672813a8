"""A model-based test of what users do. `python -m tests.user_model --help` has the options of the long run.

A seed gives a program of about 13 topics and a few steps. Each step draws edits, protections, Pulumi's flags,
interruptions, changes by outsiders and new messages. Every run is the real Pulumi CLI, on real Kafka and `rivvend`. The
model reads reports, exit codes, objects and brokers, and never Pulumi's state. After each step it checks:

- loss: a message is given up only with consent, and no topic that is declared, protected or another's is deleted;
- report: whatever changed was listed, and after a green `up` whatever was listed has happened;
- green: after a green run, topics and objects equal the program and are ready;
- legal: a run to which the model has no objection is green, so that refusing everything does not pass.

test_oracle.py sees each check fail. The model has no ACLs, custom settings, watch rules, second stack or network
faults.
"""
