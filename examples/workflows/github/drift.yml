# Save as .github/workflows/drift.yml. The run fails if anything has drifted, and its summary says what.
name: Drift

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  drift:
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
      - name: Look for drift
        env:
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          TRUING_KAFKA_PROPERTIES: ${{ secrets.READ_ONLY_KAFKA }}
        run: truing drift -C infra --all --comment github --fail-on change
