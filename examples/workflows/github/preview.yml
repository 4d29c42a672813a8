# Save as .github/workflows/preview.yml. It expects Pulumi projects below infra/; docs/tasks/pull-requests.md has the set-up.
name: Preview

# With no filter on paths, since a required check that does not run blocks the merge.
on:
  pull_request:
  merge_group:

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: truing-preview-${{ github.ref }}
  cancel-in-progress: true

jobs:
  preview:
    runs-on: ubuntu-latest
    timeout-minutes: 20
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
          CONTENT: ${{ secrets.READ_ONLY_KUBECONFIG }}
        run: umask 077 && printenv CONTENT > "$RUNNER_TEMP/kubeconfig"
      - name: Preview
        env:
          GITHUB_TOKEN: ${{ github.token }}
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          TRUING_KAFKA_PROPERTIES: ${{ secrets.READ_ONLY_KAFKA }}
        run: truing preview -C infra --all --comment github
