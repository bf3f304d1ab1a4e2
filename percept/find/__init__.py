"""Finds stored incidents that fit a description or look like an example.

`search` is the way in. `indexing` turns stored pictures into vectors, through `descriptions` and `looks`, and
`index` keeps them. `erasure` removes them with their evidence. `background` serves pages and agents.
"""
