"""The tutorials' scripts, and what their pages say of them."""

import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPTS = ROOT / "apps" / "examples" / "tutorials"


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
