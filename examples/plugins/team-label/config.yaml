plugins:
  - name: example.team-label
    command: [node, dist/plugin.js]
