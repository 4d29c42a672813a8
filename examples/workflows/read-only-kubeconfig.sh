#!/bin/sh
# Writes read-only.kubeconfig, for the preview job. Run it from the repository's root, as an administrator of the cluster.
# The token does not expire. To revoke it, delete the Secret truing-preview.
set -e

kubectl apply -f examples/workflows/read-only-account.yaml
kubectl wait secret/truing-preview --namespace default --for 'jsonpath={.data.token}'
token=$(kubectl get secret/truing-preview --namespace default --output 'go-template={{base64decode .data.token}}')
(
  umask 077
  kubectl config view --minify --flatten > read-only.kubeconfig
  export KUBECONFIG=read-only.kubeconfig
  kubectl config unset users
  kubectl config set-credentials truing-preview --token "$token"
  kubectl config set-context --current --user truing-preview
)
