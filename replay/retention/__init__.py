"""The experiment that decides whether eviction by surprise keeps the evidence that is later looked for."""
