"""House rules, written as Markdown decision records, as commitments."""
