"""The site's memory: facts with their times, actors and evidence, which people and agents can question.

Start at `facts.py` for the records, `memory.py` for the database and `writes.py` for how a claim becomes a
fact. This file imports nothing, so that a watch loads only the parts that it uses.
"""
