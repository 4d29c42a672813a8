# Save as .gitlab-ci.yml, and add a nightly pipeline schedule. It expects a Pulumi project in infra/, and the CI/CD
# variables that docs/pull-requests.md lists.
.truing:
  image:
    name: pulumi/pulumi-python-3.12
    entrypoint: [""]
  parallel:
    matrix:
      - STACK: [prod]
  before_script:
    - pip install -r infra/requirements.txt

preview:
  extends: .truing
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      changes: ["infra/**/*"]
  # An older run must not overwrite a newer one's comment.
  interruptible: true
  resource_group: truing-preview-$CI_MERGE_REQUEST_IID-$STACK
  script:
    - truing preview -C infra --stack "$STACK" --comment gitlab --format json > report.json
  artifacts:
    when: always
    paths: [report.json]

drift:
  extends: .truing
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - truing drift -C infra --stack "$STACK" --fail-on change
