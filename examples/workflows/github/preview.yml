# Save as .github/workflows/preview.yml. It expects a Pulumi project in infra/; docs/pull-requests.md has the set-up.
name: Preview

on:
  pull_request:
    paths: ["infra/**"]

permissions:
  contents: read
  pull-requests: write

# An older run must not overwrite a newer one's comment.
concurrency:
  group: truing-preview-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  preview:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        stack: [prod]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: pulumi/actions@v6 # with no command, it only installs the CLI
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
          STACK: ${{ matrix.stack }}
        run: truing preview -C infra --stack "$STACK" --comment github --format json > report.json
      - name: Keep the report for `truing up --approved`
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report-${{ matrix.stack }}
          path: report.json
