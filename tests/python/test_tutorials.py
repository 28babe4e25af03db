"""The manual's Python examples, the tutorials' scripts, and what their pages say of them."""

import dataclasses
import math
import re
import runpy
import sys
from pathlib import Path

import pytest

import warpsolve

ROOT = Path(__file__).parents[2]
SCRIPTS = ROOT / "apps" / "examples" / "tutorials"
NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e[-+]\d+)?")
# The service's example needs a server, and its own tests run it.
PAGES = [
    str(page.relative_to(ROOT))
    for page in sorted((ROOT / "docs").rglob("*.md"))
    if "```python" in page.read_text() and page.name != "service.md"
]


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs_and_prints_what_it_shows(page, monkeypatch, capsys):
    code, shown = blocks(page, "python"), blocks(page, "text")
    for module in re.findall(r"^import (torch|cupy)", code, re.MULTILINE):
        pytest.importorskip(module)
    monkeypatch.chdir(ROOT)
    monkeypatch.syspath_prepend(SCRIPTS)
    exec(code, {})  # noqa: S102
    if shown:
        printed = capsys.readouterr().out
        assert NUMBER.sub("#", printed) == NUMBER.sub("#", shown)
        figures = [list(map(float, NUMBER.findall(text))) for text in (printed, shown)]
        assert figures[0] == pytest.approx(figures[1], rel=0.1)


@pytest.mark.parametrize("name", ["pde", "regression", "grasp"])
def test_a_page_holds_its_whole_script(name):
    _docstring, *script = (SCRIPTS / f"{name}.py").read_text().splitlines()
    assert "".join(script).split() == blocks(f"docs/tutorials/{name}.md", "python").replace("\n", "").split()


def test_the_reference_has_a_headers_interface_and_none_of_its_workings():
    header_page = runpy.run_path(ROOT / "docs/site/headers.py")["header_page"]
    c_header = (ROOT / "apps/c_api/include/warpsolve/warpsolve.h").read_text()
    headings = re.findall(r"^## (\w+)$", header_page("warpsolve.h", c_header), re.MULTILINE)
    assert set(headings) >= set(re.findall(r"(warpsolve_\w+)\)?\(", c_header))

    page = header_page("solver.hpp", (ROOT / "solver/include/warpsolve/solver.hpp").read_text())
    assert "Summary solve(const Rhs& b, Solution&& x, const SolveOptions& options = {});" in page
    assert "A matrix prepared for solves" in page
    for working in ("UntypedSolver", "solver_", "return ", "private:"):
        assert working not in page


def test_the_gentlest_grasp_is_the_one_that_statics_gives():
    found = runpy.run_path(SCRIPTS / "grasp.py")
    latitude = math.radians(10)
    least = 1 / (found["friction"] * math.cos(latitude) - math.sin(latitude))
    assert found["cost"] @ found["x"] == pytest.approx(least, rel=1e-3)


def test_the_cone_example_stops_when_a_solve_fails(monkeypatch):
    example = runpy.run_path(SCRIPTS.parent / "cone_program.py")
    solve = warpsolve.Solver.solve

    def broken(*arguments, **options):
        return dataclasses.replace(solve(*arguments, **options), status="breakdown", has_answer=False)

    monkeypatch.setattr(warpsolve.Solver, "solve", broken)
    with pytest.raises(RuntimeError, match="KKT solve ended with breakdown"):
        example["minimise"](example["denoising"](4))


@pytest.mark.parametrize(
    ("name", "percentages"), [("ct", [18, 10, 4.8]), ("mri", [24, 20, 5.5]), ("particles", [37, 28, 19])]
)
def test_a_script_reaches_the_errors_on_its_page(name, percentages, monkeypatch, capsys):
    script = SCRIPTS / f"{name}.py"
    monkeypatch.syspath_prepend(SCRIPTS)
    monkeypatch.setattr(sys, "argv", [script.name])
    runpy.run_path(script, run_name="__main__")
    printed = re.findall(r"([\d.]+)%", capsys.readouterr().out)
    assert list(map(float, printed)) == pytest.approx(percentages, rel=0.05)

    page = (ROOT / "docs" / "tutorials" / f"{name}.md").read_text()
    calls = re.findall(r"solver\.\w+\(\s*(.*?)\s*\)", script.read_text())
    assert len(calls) == len(percentages)
    for text in [*calls, *(f"{each}%" for each in percentages)]:
        assert text in page
