"""The built-in channels. Each is imported only when a config names it."""
