"""Turns free text, such as handover notes and transcripts, into facts.

`formats` splits a file into sentences, an extractor finds statements in them, and `ingestion` writes those.
"""

from percept.memory.ingest.notes.extractor import Extractor, Known, Sentence, Statement

__all__ = ["Extractor", "Known", "Sentence", "Statement"]
