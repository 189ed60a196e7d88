"""Redraws Snakemake's --rulegraph as SVG, less the edges that other edges imply.

genotok run archive --rulegraph | python docs/draw_dag.py > docs/dag.svg
"""

import re
import subprocess
import sys

STYLE = """
graph[rankdir=TB, bgcolor=white, ranksep=0.3];
node[shape=box, style="rounded,filled", fillcolor="#eef3f8", fontname=Helvetica, fontsize=11];
edge[color="#555555", arrowsize=0.7];
"""
TRAINS = {"pretrain_model", "finetune_model"}  # the rules that use GPUs

graph = sys.stdin.read()
names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
edges = sorted({(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)})
lines = [f'{name}[fillcolor="#fbe3c1"];' for name in sorted(TRAINS)]
lines += [f"{a} -> {b};" for a, b in edges if b not in ("all", "archive")]
text = "\n".join(["digraph genotok {", STYLE, *lines, "}"])
reduced = subprocess.check_output(["tred"], input=text, text=True)
subprocess.run(["dot", "-Tsvg"], input=reduced, text=True, check=True)
