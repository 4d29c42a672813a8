"""The controller that turns RivvenTopics into topics on brokers. See docs/design/topic-controller.md."""

from truing_controllers.topics.controller import PERMISSIONS, Settings, TopicController

__all__ = ["PERMISSIONS", "Settings", "TopicController"]
