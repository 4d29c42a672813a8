"""Tests the tutorial's operator against a real API server. Save it beside greetings.py, and run `pytest`."""

import pytest
from greetings import Greeting, controller

from truing.kinds import crd, resource_of
from truing.kube import CONFIG_MAPS
from truing.reconcile import Operator
from truing.testing.waiting import async_eventually

GREETINGS = resource_of(Greeting)


@pytest.mark.asyncio
async def test_cards_follow_the_phrase_and_the_people(sandbox, kube, namespace):
    sandbox.install_crds([crd(Greeting)])

    async def cards_are(*texts):
        cards = await kube.list(CONFIG_MAPS, namespace=namespace, label_selector="truing.dev/controller=greeting")
        return tuple(each["data"]["text"] for each in cards.items) == texts

    async with Operator(controller, client=kube, namespaces=namespace):
        spec = {"phraseFrom": "words", "people": ["ann", "bo"]}
        await kube.create(GREETINGS, {"metadata": {"name": "team", "namespace": namespace}, "spec": spec})
        words = {"metadata": {"name": "words", "namespace": namespace}, "data": {"phrase": "Hello"}}
        await kube.create(CONFIG_MAPS, words)
        await async_eventually(lambda: cards_are("Hello, ann!", "Hello, bo!"))

        await kube.patch(CONFIG_MAPS, "words", {"data": {"phrase": "Hej"}}, namespace=namespace)
        await kube.patch(GREETINGS, "team", {"spec": {"people": ["bo"]}}, namespace=namespace)
        await async_eventually(lambda: cards_are("Hej, bo!"))
