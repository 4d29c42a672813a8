"""What other people do between a user's runs: they produce, and they change things behind Pulumi's back."""

import itertools

import attrs

from tests.user_model.edits import KAFKA_NAMES, NAMES, POLICIES, RETENTIONS, settings_for
from tests.user_model.program import DAY, OBJECT, POLICY, RETENTION
from truing.testing.waiting import eventually

# No age is near a retention, so the minutes that a sequence takes decide nothing.
_AGES = (0, 2 * DAY, 2 * DAY, 30 * DAY, 30 * DAY, 200 * DAY)


class Others:
    """Each act gives its kind, and what was done."""

    def __init__(self, world, dice):
        self._world, self._dice, self._keys = world, dice, itertools.count()

    def create_topics(self):
        names = self._dice.sample(NAMES, 4)
        for name in names:
            self._world.brokers_of(name).create(name, settings_for(name, self._dice))
        return "create", f"create {', '.join(names)}"

    def produce(self, live, share):
        """To that share of the topics. Gives their names too."""
        names = [name for name, each in live.items() if each.topic and self._dice.random() < share]
        for name in names:
            ages = sorted(self._dice.sample(_AGES, 3), reverse=True)
            repeats = self._dice.random() < 0.75
            batch = [(b"key" if repeats else b"key-%d" % next(self._keys), age) for age in ages]
            self._world.brokers_of(name).produce(name, live[name].topic, batch)
        return ("produce", f"produce to {', '.join(names) or 'no topic'}"), tuple(names)

    def meddle(self, histories, live):
        """Changes one of the stack's topics. Gives the act, the topic's name, and its history from now on."""
        names = [name for name, each in histories.items() if _is_at_peace(each, live[name])]
        if not names:
            return None
        name = self._dice.choice(names)
        history = attrs.evolve(histories[name], unseen_change=True)
        acts = [self._configure, self._configure, self._delete, self._make_anew]
        if live[name].object:
            acts = [
                self._edit_object,
                self._edit_object,
                self._delete_object,
                self._point_elsewhere,
                self._under_object,
            ]
        act = self._dice.choice(acts)
        detail = act(name, live[name])
        if act == self._make_anew and name in KAFKA_NAMES:
            history = attrs.evolve(history, made_anew=True)
        elif act == self._under_object:
            history = histories[name]
        kind = act.__name__.strip("_").replace("_", " ")
        return (kind, f"{kind} {name} {detail or ''}".rstrip()), name, history

    def _setting(self):
        path = self._dice.choice((RETENTION, RETENTION, POLICY))
        return path, self._dice.choice(RETENTIONS if path == RETENTION else POLICIES)

    def _configure(self, name, _):
        path, value = self._setting()
        self._world.brokers_of(name).configure(name, path, value)
        return f"{path}={value}"

    def _delete(self, name, _):
        self._world.brokers_of(name).delete(name)

    def _make_anew(self, name, _):
        self._world.brokers_of(name).delete(name)
        self._world.brokers_of(name).create(name, settings := settings_for(name, self._dice))
        return str(settings)

    def _edit_object(self, name, _):
        path, value = self._setting()
        self._world.objects.configure(name, path, value)
        return f"{path}={value}"

    def _point_elsewhere(self, name, _):
        self._world.objects.point_elsewhere(name)

    def _delete_object(self, name, live):
        self._world.objects.delete(name)
        left = self._world.at_rest()[name].topic
        assert left == live.topic or not live.topic.messages, f"loss: {name} lost its messages when its object went"

    def _under_object(self, name, live):
        """On the brokers, where the operator puts it right."""
        brokers = self._world.brokers_of(name)
        brokers.configure(name, RETENTION, 5 * DAY)
        self._world.objects.have_resynced(name)
        eventually(lambda: brokers.observe([name])[name].settings == live.topic.settings)
        return "on the brokers"


def _is_at_peace(history, live):
    """One change at a time, so that the oracle can tell what each run was shown."""
    if not live.topic or history.maybe_unheld or history.unseen_change or history.made_anew:
        return False
    if live.object:
        return live.object.is_ready and all(each.resource.place == OBJECT for each in history.applied)
    return True
