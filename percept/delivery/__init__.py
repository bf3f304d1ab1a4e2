"""Telling people: the attention policy, a durable outbox, and one module a channel."""
