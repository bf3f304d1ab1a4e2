"""The English that questions, claim checks, notes, rules, search and the guard all read in the same way.

`words` holds the word lists, `tokens` normalises and splits text, `stems` brings a word's forms together, and
`sentences` finds sentences. `lexicon` compares what two phrases mean, and `mood` and `assertions` (with the
patterns in `grammar`) tell statements of fact from other sentences.

Nothing here is stored, except that notes are remembered by a hash of each sentence (see `split_sentences`).
The stored keys of names come from `facts.key_of`, and the full-text index has SQLite's own stemmer.
"""
