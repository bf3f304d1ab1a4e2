"""What two facts are to each other: found by rules or by a model, and acted on with care."""
