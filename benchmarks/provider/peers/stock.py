"""A plain dynamic provider on the synchronous `kubernetes` client: one request an operation, and no checks."""

import functools

from pulumi import dynamic

_KIND = {"group": "rivven.hupe1980.github.io", "version": "v1alpha1", "plural": "rivventopics"}
_SPEC = ("clusterRef", "partitions", "topicLabels")


@functools.cache
def _api():
    from kubernetes import client, config

    config.load_kube_config()
    return client.CustomObjectsApi()


class _Provider(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def __reduce__(self):
        return _Provider, ()

    def create(self, props):
        spec = {key: props[key] for key in _SPEC} | {"partitions": int(props["partitions"])}
        body = {"apiVersion": "{group}/{version}".format(**_KIND), "kind": "RivvenTopic", "spec": spec}
        body["metadata"] = {"name": props["name"]}
        made = _api().create_namespaced_custom_object(namespace=props["namespace"], body=body, **_KIND)
        return dynamic.CreateResult(props["name"], props | {"uid": made["metadata"]["uid"]})

    def diff(self, _id, olds, news):
        return dynamic.DiffResult(changes=any(olds[key] != news[key] for key in _SPEC))

    def read(self, id_, props):
        spec = _api().get_namespaced_custom_object(namespace=props["namespace"], name=id_, **_KIND)["spec"]
        return dynamic.ReadResult(id_, props | {key: spec[key] for key in _SPEC})

    def delete(self, id_, props):
        _api().delete_namespaced_custom_object(namespace=props["namespace"], name=id_, **_KIND)


class Topic(dynamic.Resource):
    def __init__(self, name, inputs):
        super().__init__(_Provider(), name, inputs)
