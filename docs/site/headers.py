"""Turns a public C or C++ header into a page of its declarations and their comments.

It relies on clang-format's layout, and leaves out function bodies, private members and `detail` namespaces.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent

COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
COMMENT_OR_STRING = re.compile(COMMENT.pattern + r'|"(?:\\.|[^"\\\n])*"', re.DOTALL)
NOISE = re.compile(
    r"^#ifdef __cplusplus.*?^#endif|^#(?:\\\n|[^\n])*|(?://|/\*) NOLINT[^\n]*", re.DOTALL | re.MULTILINE
)
SCOPE = re.compile(r"\b(?:enum class|enum|class|struct|namespace)(?: (\w+(?:::\w+)*))?(?:<.*>| : [^(){}]*)?$")
ACCESS = re.compile(r"^ *(public|protected|private):\n", re.MULTILINE)


@dataclass
class Declaration:
    comment: str
    head: str
    body: str | None  # Of a class, an enumeration or a namespace.
    tail: str

    @property
    def name(self) -> str:
        code = re.sub(r"^template <.*>\n|^ +requires.*\n|\[\[\w+\]\]", "", self.head, flags=re.MULTILINE)
        if scope := SCOPE.search(code):
            return scope[1] or re.findall(r"\w+", self.body or "")[0] + ", …"  # An unnamed enumeration.
        found = re.search(r"\(\*(\w+)\)", code) or re.search(r"(\w+)\s*[(={;]", code + ";")
        return found[1] if found else ""


def blanked(text: str) -> str:
    """With spaces for comments and strings, whose punctuation is not the code's."""
    return COMMENT_OR_STRING.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)


def outermost(code: str) -> str:
    """With spaces for all that lies within brackets."""
    kept, depth = [], 0
    for character in code:
        depth -= character in ")}"
        kept.append(" " if depth else character)
        depth += character in "({"
    return "".join(kept)


def declarations(text: str) -> Iterator[Declaration]:
    code = outermost(blanked(text))
    done = 0
    # A braced initialiser follows its name with no space, or follows an equals sign.
    while stop := re.compile(r";|(?<!=) \{ *\}").search(code, done):
        first = len(code) - len(code[done:].lstrip())
        first = max(done, text.rfind("\n", done, first) + 1)
        last, body = stop.end(), None
        head, outline = text[first : stop.start()], code[first : stop.start()]
        tail = ";"
        if stop[0] != ";" and SCOPE.search(outline):
            body = text[stop.start() + 2 : last - 1]
            if "namespace" not in outline:
                last = code.index(";", last) + 1
                tail = text[stop.end() : last]
        elif initialisers := re.search(r"\)\s+: ", outline):
            head = head[: initialisers.start() + 1]
        end = text.find("\n", last) if "\n" in text[last:] else len(text)
        if remark := COMMENT.search(text, last, end):
            tail += "  " + remark[0]
        if head.strip():
            yield Declaration(text[done:first], head, body, tail)
        done = end


def as_code(declaration: Declaration) -> str:
    head, body = declaration.head, declaration.body
    if body is None:
        return head + declaration.tail
    if "enum" not in head.split():
        default = "private" if re.search(r"^ *class ", head, re.MULTILINE) else "public"
        parts = [default, *ACCESS.split(body)]
        public = "".join(part for kind, part in zip(parts[::2], parts[1::2], strict=True) if kind == "public")
        members = [member for member in declarations(public) if is_for_users(member)]
        body = "".join(member.comment + as_code(member) for member in members).strip("\n")
        indent = head[: len(head) - len(head.lstrip())]
        label = f"{indent} public:\n" if default == "private" else ""
        body = body and f"\n{label}{body}\n{indent}"
    return f"{head} {{{body}}}{declaration.tail}"


def is_for_users(declaration: Declaration) -> bool:
    is_private = "library's own use" in declaration.comment or "detail" in declaration.name.split("::")
    return not is_private and "static_assert" not in declaration.head


def as_prose(comment: str) -> str:
    """Indented lines stay as they are, since Markdown shows them as code."""
    lines = re.sub(r"^ *(///?|/\*|\*(?!/)) ?| ?\*/", "", comment, flags=re.MULTILINE).strip().split("\n")
    return "\n".join(
        line if line.startswith("    ") else re.sub(r"[*|\[]", r"\\\g<0>", line).replace("<", "&lt;")
        for line in lines
    )


def sections(text: str, language: str) -> Iterator[str]:
    previous = ""
    for declaration in filter(is_for_users, declarations(text)):
        name = declaration.name
        if declaration.body is not None and "namespace" in declaration.head.split():
            yield as_prose(declaration.comment)
            yield from sections(declaration.body, language)
            continue
        # A comment that stands apart introduces a group of declarations.
        apart, _, own = declaration.comment.rpartition("\n\n")
        yield as_prose(apart)
        if name and name != previous:
            yield f"## {name}"
        previous = name
        yield as_prose(own)
        yield f"```{language}\n{dedent(as_code(declaration))}\n```"


def header_page(name: str, text: str) -> str:
    language = "c" if name.endswith(".h") else "cpp"
    start = text.index("#pragma once" if language == "cpp" else "#ifndef")
    parts = [f"# {name}", f"```{language}\n#include <warpsolve/{name}>\n```", as_prose(text[:start])]
    parts += sections(NOISE.sub("", text[start:]), language)
    return "\n\n".join(filter(None, parts)) + "\n"
