"""The web pages of `percept view`, and their API."""
