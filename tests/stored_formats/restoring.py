"""Puts what a release stored back into a fresh sandbox."""

import json


def restore(scene, kept):
    """The operator is stopped meanwhile, and so first sees it all as it would after an upgrade."""
    scene.sandbox.operator.stop()
    _mirror(scene, kept)
    topics = kept / "topics.json"
    for brokers, held in json.loads(topics.read_text()).items() if topics.exists() else [("rivven", {"audit": {}})]:
        for name, topic in held.items():
            scene.put_topic(brokers, name, **topic)
    _objects(scene, kept / "objects.json")
    scene.run("pulumi", "stack", "import", input=filled_in(scene, kept / "state.json"))


def filled_in(scene, path):
    text = path.read_text()
    for word, value in scene.particulars().items():
        text = text.replace(word, value)
    return text


def _mirror(scene, kept):
    if (history := kept / "mirror.fast-export").exists():
        scene.git("fast-import", "--quiet", input=history.read_text())
        return
    in_mirror = "-c", "user.name=Truing", "-c", "user.email=truing@example.com", "--work-tree", kept / "mirror"
    scene.git(*in_mirror, "add", "--all")
    scene.git(*in_mirror, "commit", "--message", "As it was mirrored")


def _objects(scene, path):
    def send(*command, items):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        scene.sandbox.kubectl(*command, "-f", "-", input=listed)

    def as_recorded():
        """At the live versions, and with the UIDs, which only the server can give."""
        items = json.loads(filled_in(scene, path))
        live = {(each["kind"], each["metadata"]["name"]): each["metadata"] for each in scene.objects()}
        for each in items:
            metadata = live[each["kind"], each["metadata"]["name"]]
            each["metadata"] |= {key: metadata[key] for key in ("resourceVersion", "creationTimestamp")}
        return items

    items = json.loads(filled_in(scene, path))
    for each in items:
        for key in ("uid", "resourceVersion", "managedFields"):
            each["metadata"].pop(key, None)
    send("create", items=items)
    if any("status" in each for each in items):
        send("replace", "--subresource=status", items=as_recorded())
        send("replace", items=as_recorded())  # It changes no field, so `managedFields` is stored as it is given.
