# Save as .gitea/workflows/apply.yml. It applies the report that the merged pull request shows, and nothing else.
name: Apply

# Not on push, since Gitea cancels a push's running job when the next push comes.
on:
  pull_request:
    types: [closed]
    branches: [main]

jobs:
  apply:
    if: github.event.pull_request.merged
    runs-on: truing-apply # give this label to one runner of capacity 1, so that merges are applied one at a time
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          ref: ${{ github.event.pull_request.merge_commit_sha }}
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: pulumi/actions@v7 # with no command, it only installs the CLI
      - run: pip install -r infra/requirements.txt
      - name: Write the kubeconfig
        env:
          CONTENT: ${{ secrets.APPLY_KUBECONFIG }}
        run: umask 077 && printenv CONTENT > "$RUNNER_TEMP/kubeconfig"
      - name: Apply
        env:
          GITEA_TOKEN: ${{ secrets.GITEA_TOKEN }}
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          TRUING_KAFKA_PROPERTIES: ${{ secrets.APPLY_KAFKA }}
        run: truing up -C infra --all --comment gitea --reviewed
