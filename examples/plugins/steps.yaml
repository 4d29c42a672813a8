# truing operator --steps examples/plugins/steps.yaml --dry-run
steps:
  - match:
      names: ["{orders,payments}*"]
    plugins:
      - plugin: truing.dead-letter
        config:
          retentionMs: 2592000000
  - plugins:
      - plugin: truing.connection-details
      - plugin: truing.metadata
        config:
          labels:
            team: ${object.metadata.labels.team ?? "platform"}
