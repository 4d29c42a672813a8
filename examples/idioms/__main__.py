"""A transformation, a transform and an alias."""

import pulumi

from pulumi_truing import Topic


def label_topics(args: pulumi.ResourceTransformationArgs):
    if isinstance(args.resource, Topic):
        labels = {**(args.props["labels"] or {}), "team": "shop"}
        return pulumi.ResourceTransformationResult({**args.props, "labels": labels}, args.opts)
    return None


def protect_topics(args: pulumi.ResourceTransformArgs):
    if args.type_ in ("pulumi-python:dynamic/truing:Topic", "truing:index:Topic"):
        args.opts.protect = True
        return pulumi.ResourceTransformResult(args.props, args.opts)
    return None


pulumi.runtime.register_stack_transformation(label_topics)
pulumi.runtime.register_resource_transform(protect_topics)

# It was Topic("orders"), and the topic is still named orders.
Topic("sales", pulumi.ResourceOptions(aliases=[pulumi.Alias(name="orders")]), cluster_ref="main", wait=False)
