"""The plugin's functions. Each has a form that returns at once, and one that takes and returns outputs."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pulumi
from pulumi import Input

from pulumi_truing import _cluster
from pulumi_truing._arguments import Arguments
from pulumi_truing._outputs import typed
from pulumi_truing._values import ProgramError, checks_keywords
from pulumi_truing.native import _launcher
from pulumi_truing.native._provider import own_provider
from truing.kinds.shape import shape_of
from truing.kube import Json
from truing_provider import seam
from truing_provider.seam import state

if TYPE_CHECKING:  # Every native program loads this module, and few call it.
    from pulumi_truing._generated.inputs import BrokerAuthArgs, BrokerAuthArgsDict, BrokerTlsArgs, BrokerTlsArgsDict
    from pulumi_truing._generated.outputs import TopicInfo, TopicListing
    from truing_provider.seam import Function

    _Tls = BrokerTlsArgs | BrokerTlsArgsDict
    _Auth = BrokerAuthArgs | BrokerAuthArgsDict


@checks_keywords
def get_topic(
    name: str,
    *,
    namespace: str | None = None,
    brokers: Sequence[str] | None = None,
    tls: _Tls | None = None,
    auth: _Auth | None = None,
    client_properties: str | None = None,
    opts: pulumi.InvokeOptions | None = None,
) -> TopicInfo:
    """Reads a RivvenTopic object, or with `brokers`, the topic on them. It fails if there is none."""
    given = {"name": name, "namespace": namespace, "brokers": brokers, "tls": tls, "auth": auth}
    given["client_properties"] = client_properties
    result: TopicInfo = _call(seam.GET_TOPIC, given, opts)
    return result


@checks_keywords
def get_topic_output(
    name: Input[str],
    *,
    namespace: Input[str] | None = None,
    brokers: Input[Sequence[Input[str]]] | None = None,
    tls: Input[_Tls] | None = None,
    auth: Input[_Auth] | None = None,
    client_properties: Input[str] | None = None,
    opts: pulumi.InvokeOptions | None = None,
) -> pulumi.Output[TopicInfo]:
    """`get_topic`, once its arguments are known and the resources that they come from exist."""
    given = {"name": name, "namespace": namespace, "brokers": brokers, "tls": tls, "auth": auth}
    given["client_properties"] = client_properties
    return _call_later(seam.GET_TOPIC, given, opts)


@checks_keywords
def list_topics(
    *,
    namespace: str | None = None,
    label_selector: str | None = None,
    brokers: Sequence[str] | None = None,
    tls: _Tls | None = None,
    auth: _Auth | None = None,
    client_properties: str | None = None,
    opts: pulumi.InvokeOptions | None = None,
) -> TopicListing:
    """Reads the RivvenTopic objects of a namespace, or with `brokers`, all the topics on them."""
    given = {"namespace": namespace, "label_selector": label_selector, "brokers": brokers, "tls": tls, "auth": auth}
    given["client_properties"] = client_properties
    result: TopicListing = _call(seam.LIST_TOPICS, given, opts)
    return result


@checks_keywords
def list_topics_output(
    *,
    namespace: Input[str] | None = None,
    label_selector: Input[str] | None = None,
    brokers: Input[Sequence[Input[str]]] | None = None,
    tls: Input[_Tls] | None = None,
    auth: Input[_Auth] | None = None,
    client_properties: Input[str] | None = None,
    opts: pulumi.InvokeOptions | None = None,
) -> pulumi.Output[TopicListing]:
    """`list_topics`, once its arguments are known and the resources that they come from exist."""
    given = {"namespace": namespace, "label_selector": label_selector, "brokers": brokers, "tls": tls, "auth": auth}
    given["client_properties"] = client_properties
    return _call_later(seam.LIST_TOPICS, given, opts)


def _call(function: Function, given: Mapping[str, object], opts: pulumi.InvokeOptions | None) -> Any:
    arguments, opts = _request(function, given, opts)
    try:
        result = pulumi.runtime.invoke(function.token, arguments, opts).value
    except Exception as error:  # Pulumi raises nothing more exact
        raise ProgramError(str(error)) from None
    return typed(shape_of(function.result), result or {})


def _call_later(
    function: Function, given: Mapping[str, object], opts: pulumi.InvokeOptions | None
) -> pulumi.Output[Any]:
    result = pulumi.runtime.invoke_output(function.token, *_request(function, given, opts))
    return result.apply(lambda known: typed(shape_of(function.result), known or {}))


def _request(
    function: Function, given: Mapping[str, object], opts: pulumi.InvokeOptions | None
) -> tuple[Json, pulumi.InvokeOptions]:
    _launcher.install()
    opts = opts or pulumi.InvokeOptions()
    arguments = Arguments(function.name, function.arguments, shape_of(function.arguments).fields, given).inputs
    if "brokers" in arguments or own_provider(opts):
        return arguments, opts
    provider = _cluster.kubernetes_provider(
        function.name, pulumi.ResourceOptions(parent=opts.parent, provider=opts.provider)
    )
    # An invoke would be sent to a provider of another package, where a resource ignores it.
    opts = copy.copy(opts)
    opts.provider = None
    return arguments | {state.CLUSTER: _cluster.cluster_choice(function.name, provider)}, opts
