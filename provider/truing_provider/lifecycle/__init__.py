"""Decides each change and carries it out, with no knowledge of Pulumi or of any resource type."""
