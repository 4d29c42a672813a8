name: kafka-import
runtime: python
description: Brings an existing Kafka cluster under Pulumi. `run.sh` writes the program.
