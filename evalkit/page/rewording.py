"""Carry an edit of a chapter's prose into its frozen results, so that no code need run again."""

import hashlib
import json
import re

from evalkit.page import source

CODE = re.compile(f"{source.CELL.pattern}|{source.INLINE.pattern}", source.CELL.flags)
NOT_PLAIN = re.compile(r"```|~~~|`\{|\{\{<|^\s*---", re.M)  # what Quarto acts on before Pandoc


def reworded(results: bytes, before: bytes, after: bytes) -> bytes | None:
    """Quarto's results for the source `after`, from those for `before`; None if in any doubt."""
    was, now = (each.decode().replace("\r\n", "\n") for each in (before, after))
    (old_code, old_prose), (new_code, new_prose) = _split(was), _split(now)
    # The first stretch holds the title and the front matter, which Quarto rewrites.
    if old_code != new_code or old_prose[0] != new_prose[0]:
        return None
    try:
        frozen = json.loads(results)
        markdown = frozen["result"]["markdown"]
    except (ValueError, LookupError):  # as after a merge conflict
        return None
    for old, new in zip(old_prose, new_prose, strict=True):
        if old != new:
            words, new_words = old.strip(), new.strip()
            is_plain = new_words and not NOT_PLAIN.search(f"{old}\n{new}")
            if not is_plain or markdown.count(words) != 1 or old.replace(words, new_words) != new:
                return None
            markdown = markdown.replace(words, new_words)
    frozen["hash"] = hashlib.md5(now.encode(), usedforsecurity=False).hexdigest()
    frozen["result"]["markdown"] = markdown
    return json.dumps(frozen, indent=2, ensure_ascii=False).encode()


def _split(text: str) -> tuple[list[str], list[str]]:
    """The pieces of code, and the prose before, between and after them."""
    found = list(CODE.finditer(text))
    starts, stops = [0, *(each.end() for each in found)], [*(each.start() for each in found), None]
    return [each[0] for each in found], [text[a:b] for a, b in zip(starts, stops, strict=True)]
