"""Free text, such as handover notes and transcripts, as facts."""

from percept.memory.ingest.notes.extractor import Extractor, Known, Sentence, Statement

__all__ = ["Extractor", "Known", "Sentence", "Statement"]
