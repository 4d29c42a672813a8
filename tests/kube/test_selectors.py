import pytest
from hypothesis import given
from hypothesis import strategies as st

from truing.kube import CONFIG_MAPS, Invalid, Selector, SelectorError

LABELS = [{}, {"a": "1"}, {"a": ""}, {"a": "x", "b": "7"}, {"example.com/a": "x", "b": "30"}]
GOOD = ["", " ", "a", "!a", "a=", "a!=", "a==1", " a = x , b ", "a!=1", "a in (1, x)", "a notin (1,)", "a in ()"]
GOOD += ["b>7", "b<8", "a>0", "example.com/a in(x)", "a=1,a=x", "a=,!b"]
BAD = ["a,", ",a", "=1", "a=1=2", "a in 1", "a in (1", "a b", "!a=1", "a>x", "a=-x", "/a", "A.com/a", "a/b/c", "é"]
BAD += ["a=" + "x" * 64, "a in (1 2)", "a>"]


async def test_selectors_match_and_refuse_what_the_api_server_does(kube, namespace):
    for index, labels in enumerate(LABELS):
        await kube.create(CONFIG_MAPS, {"metadata": {"name": f"c{index}", "namespace": namespace, "labels": labels}})
    for text in GOOD:
        selector = Selector.parse(text)
        ours = {f"c{index}" for index, labels in enumerate(LABELS) if selector.matches(labels)}
        for sent in (text, selector):
            listing = await kube.list(CONFIG_MAPS, namespace=namespace, label_selector=sent)
            assert {item["metadata"]["name"] for item in listing.items} - {"kube-root-ca.crt"} == ours, text
    for text in BAD:
        with pytest.raises(SelectorError):
            Selector.parse(text)
        with pytest.raises(Invalid):
            await kube.list(CONFIG_MAPS, namespace=namespace, label_selector=text)


keys = st.sampled_from(["a", "in", "x.io/b"])
values = st.lists(st.sampled_from(["", "1", "x-y"]), min_size=1)
expressions = st.fixed_dictionaries({"key": keys, "operator": st.sampled_from(["In", "NotIn"]), "values": values})
expressions |= st.fixed_dictionaries({"key": keys, "operator": st.sampled_from(["Exists", "DoesNotExist"])})


@given(st.lists(expressions, max_size=4))
def test_a_selector_is_the_same_in_any_order_and_through_its_text(terms):
    selector = Selector.of({"matchExpressions": terms})
    assert {selector} == {Selector.of({"matchExpressions": terms[::-1] * 2}), Selector.parse(str(selector))}


def test_match_labels_are_equalities():
    assert str(Selector.of({"matchLabels": {"b": "2", "a": "1"}})) == "a=1,b=2"


@pytest.mark.parametrize(
    "selector",
    [
        None,
        {"app": "shop"},
        {"matchLabels": {"a": 1}},
        {"matchLabels": {"a": "x,b=y"}},
        {"matchLabels": {"a": "x\n"}},
        {"matchExpressions": ["a"]},
        {"matchExpressions": [{"key": "a", "operator": "In"}]},
        {"matchExpressions": [{"key": "a", "operator": "In", "values": "xy"}]},
        {"matchExpressions": [{"key": "a", "operator": "Exists", "values": ["x"]}]},
        {"matchExpressions": [{"key": "a", "operator": "Equals", "values": ["x"]}]},
    ],
)
def test_a_bad_selector_is_refused_and_never_matches_everything(selector):
    with pytest.raises(SelectorError):
        Selector.of(selector)
