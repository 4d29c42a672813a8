"""TopicSet: one Pulumi resource whose topics each go through the lifecycle of a Topic or a BrokerTopic."""
