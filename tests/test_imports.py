"""The package's folders, in the order in which they may import one another."""

import ast
import subprocess
import sys

from genotok.files import PACKAGE

ORDER = [
    "settings", "sequences", "downloads", "genomes", "leakage", "tasks", "tokenization", "kernels",
    "models", "training", "inference", "stats", "report", "papers", "jobs", "commands",
]  # fmt: skip


def modules_in(source):
    for node in ast.walk(ast.parse(source.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    assert {*ORDER} == {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    for place, folder in enumerate(ORDER):
        later = tuple(f"genotok.{name}." for name in ORDER[place + 1 :])
        for source in (PACKAGE / folder).rglob("*.py"):
            assert [name for name in modules_in(source) if name.startswith(later)] == [], source


def test_planning_figures_and_tables_import_no_torch():
    script = """
import sys
from genotok.jobs.launch import Plan
from genotok.settings.outputs import all_outputs
Plan([])
assert not {"torch", "numba", "pandas"} & {*sys.modules}
import genotok.jobs.steps.analyse, genotok.report.page, genotok.papers.side_by_side
for output in all_outputs().values(): output.function()
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
