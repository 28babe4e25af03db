"""MkDocs hooks. A link from the manual to a file outside docs/ works in a checkout as it stands. For the site,
each such file gets a generated page: the declarations of a header, the docstrings of a module, or a listing.
"""

import logging
import os
import re
from pathlib import Path
from typing import Any

from charts import DOCS, charts
from headers import header_page
from mkdocs.structure.files import File, Files

ROOT = DOCS.parent
PACKAGE = ROOT / "apps/python/warpsolve"
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+(?=(?:#[^)\s]*)?\))")

log = logging.getLogger("mkdocs.hooks")
sources: dict[str, Path] = {}


def site_path(source: Path) -> str:
    if source.is_relative_to(DOCS):
        return source.relative_to(DOCS).as_posix()
    return "generated/" + source.relative_to(ROOT).as_posix().removesuffix(".md") + ".md"


def linked_from(page: Path) -> list[Path]:
    return [(page.parent / link).resolve() for link in LINK.findall(page.read_text(encoding="utf-8"))]


def generated_page(source: Path) -> str:
    text = source.read_text(encoding="utf-8")
    if source.suffix == ".md":
        return text
    if source.parent.match("include/warpsolve"):
        return header_page(source.name, text)
    if source.is_relative_to(PACKAGE):
        module = ".".join(source.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        return f"# {module}\n\n::: {module}\n"
    language = {".py": "python", ".c": "c"}.get(source.suffix, "cpp")
    return f"# {source.name}\n\nThis is `{source.relative_to(ROOT)}`.\n\n```{language}\n{text}```\n"


def on_files(files: Files, config: Any) -> Files:
    pages = [DOCS / file.src_uri for file in files.documentation_pages()]
    sources.clear()
    sources.update({site_path(page): page for page in pages})
    for page in pages:
        for target in linked_from(page):
            if target.is_file() and not target.is_relative_to(DOCS) and site_path(target) not in sources:
                sources[site_path(target)] = target
                files.append(File.generated(config, site_path(target), content=generated_page(target)))
                if target.suffix == ".md":
                    pages.append(target)

    headers = [
        path
        for top in ("apps", "io", "kernels", "solver")
        for path in (ROOT / top).rglob("include/warpsolve/*")
    ]
    for public in {*headers, *PACKAGE.glob("[a-z]*.py")} - set(linked_from(DOCS / "reference.md")):
        log.warning("reference.md does not list %s", public.relative_to(ROOT))
    for path, drawing in charts().items():
        if path.read_text(encoding="utf-8") != drawing:
            log.warning("%s is out of date: run python3 docs/site/charts.py", path.name)
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    here = page.file.src_uri
    source = sources[here]
    if source.suffix != ".md":
        return markdown
    return LINK.sub(
        lambda link: os.path.relpath(
            site_path((source.parent / link[0]).resolve()), os.path.dirname(here) or "."
        ),
        markdown,
    )


def on_page_content(html: str, **_: Any) -> str:
    """Other viewers need a bar in a table's code to be escaped, and MkDocs would show the backslash."""
    return re.sub(r"<td.*?</td>", lambda cell: cell[0].replace("\\|", "|"), html)
