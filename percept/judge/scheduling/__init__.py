"""When a camera asks its judge, and what it does with the answers. Loaded only where a goal asks."""
