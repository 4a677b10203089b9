"""Prompts and documents that ship as Jinja files beside the package that uses them."""

import functools

from jinja2 import Environment, PackageLoader, StrictUndefined


def table_cell(value: object) -> str:
    """Any text as one cell of a Markdown table."""
    return " ".join(str(value).split()).replace("|", "\\|").replace("<", "&lt;")


def quoted(text: str) -> str:
    """Any text as a block quote, so that its headings and fences do not become the document's."""
    return "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines())


@functools.cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=PackageLoader(package, ""), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"cell": table_cell, "quoted": quoted}
    return environment


def render(package: str, name: str, /, **values: object) -> str:
    """For example `render("boss.builder", "prompts/plan.md", intent=text)`. An unset variable is an error."""
    return _environment(package).get_template(name).render(values).strip() + "\n"
