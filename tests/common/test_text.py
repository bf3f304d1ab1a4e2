import codecs

import pytest

from percept.common.text import decode, decode_verbatim, without_code_fences

TEXTS = ["€", "Tür: 5 €\n", "café: \u201cœuvre\u201d \u2013 naïve\n", "plain\n"]


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_short_texts_are_read_in_every_supported_encoding(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_the_encoding_names_the_byte_order_and_the_text_is_untouched(mark, encoding):
    text = "Tür\r\n\u200b玄関\x1a"
    decoded, found = decode_verbatim((mark + text).encode(encoding))
    assert (decoded, codecs.lookup(found).name) == (text, encoding)


def test_windows_text_may_follow_a_utf_8_mark():
    assert decode(codecs.BOM_UTF8 + "Tür".encode("cp1252")) == "Tür"


@pytest.mark.parametrize(
    ("comment", "encoding"), [("Tür", "cp850"), ("玄関、", "cp932"), ("mère", "mac-roman")]
)
def test_a_comment_in_another_code_page_leaves_the_other_lines_readable(comment, encoding):
    lines = decode(f"# {comment}\ncameras:\n  yard: a.mp4\n".encode(encoding)).split("\n")
    assert lines[1:] == ["cameras:", "  yard: a.mp4", ""]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
def test_line_endings_and_invisible_marks_are_cleaned(ending):
    assert decode(f"\ufeffa{ending}\ufeffb\u200b{ending}\x1a".encode()) == "a\nb\n"


@pytest.mark.parametrize("raw", [b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF32_BE])
def test_an_empty_file_is_empty_text(raw):
    assert decode(raw) == ""


def test_code_fences_become_blank_lines():
    assert without_code_fences("```yaml\na: `b`\n``` \n") == "\na: `b`\n\n"
