"""Notifies people of incidents: the attention policy, a durable outbox, and the channels."""
