# Save as .gitlab-ci.yml, and add a nightly pipeline schedule. It expects Pulumi projects below infra/, and the CI/CD
# variables that docs/tasks/pull-requests.md lists.
.truing:
  image:
    name: pulumi/pulumi-python-3.12
    entrypoint: [""]
  before_script:
    - pip install -r infra/requirements.txt

# With no rule on changes, since a merge request that has no pipeline cannot meet "Pipelines must succeed".
preview:
  extends: .truing
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  resource_group: truing-preview-$CI_MERGE_REQUEST_IID
  script:
    - truing preview -C infra --all --comment gitlab

# It applies the report that the merged merge request shows, and nothing else.
apply:
  extends: .truing
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  environment: production
  resource_group: truing-apply
  script:
    - export KUBECONFIG="$APPLY_KUBECONFIG" TRUING_KAFKA_PROPERTIES="$APPLY_KAFKA"
    - truing up -C infra --all --comment gitlab --reviewed

drift:
  extends: .truing
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - truing drift -C infra --all --fail-on change
