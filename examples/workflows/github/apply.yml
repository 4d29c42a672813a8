# Save as .github/workflows/apply.yml. It applies the report that the merged pull request shows, and nothing else.
name: Apply

on:
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write

# One at a time. Without the queue, a third merge would cancel the run of the second.
concurrency:
  group: truing-apply
  queue: max

jobs:
  apply:
    runs-on: ubuntu-latest
    environment: production # it holds APPLY_KAFKA and APPLY_KUBECONFIG, and admits only the branch main
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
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
          GITHUB_TOKEN: ${{ github.token }}
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          TRUING_KAFKA_PROPERTIES: ${{ secrets.APPLY_KAFKA }}
        run: truing up -C infra --all --comment github --reviewed
