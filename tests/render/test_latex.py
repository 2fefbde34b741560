import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from uavdemo.evaluation.stored_results import shipped_report
from uavdemo.render.latex import as_latex
from uavdemo.render.table import Table
from uavdemo.render.views import VIEWS

# Each block reports its width before it is shrunk, so that fitting is not bought with tiny type.
DOCUMENT = r"""\documentclass{article}\usepackage{booktabs,graphicx}
\let\shrink\resizebox\newsavebox\block
\renewcommand\resizebox[3]{\sbox\block{#3}\typeout{natural \the\wd\block}\shrink{#1}{#2}{#3}}
\begin{document}%s\end{document}"""
LINE_WIDTH = 345


def test_a_wide_and_long_table_loses_no_cell():
    rows = [[f"row{y}", *(1000 * y + x for x in range(60))] for y in range(1, 90)]
    latex = as_latex(Table("Many", ["key", *(f"column {x}" for x in range(60))], rows))
    assert sorted(map(int, re.findall(r"\$(\d+)\$", latex))) == [n for row in rows for n in row[1:]]
    assert latex.count("row1 &") == latex.count("row89 &") > 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs texlive-latex-recommended")
def test_every_table_compiles_and_fits_a_page(tmp_path):
    report = replace(shipped_report(), names={"yolov8n": r"Ours_1 & 50% [a*b] \x ~^#$ <{}>"})
    tables = [view.table(report.by_size()[0]) for view in VIEWS.values()]
    tables += [view.table(report) for view in VIEWS.values() if not view.draw]
    classes = [f"class name {number}" for number in range(80)]
    tables.append(Table("Many classes", ["model", *classes], [["a", *range(80)]] * 30))
    (tmp_path / "all.tex").write_text(
        DOCUMENT % r"\clearpage ".join(map(as_latex, tables)), "utf-8"
    )
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-no-shell-escape", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, input=b"", capture_output=True, check=False)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log[-2000:]
    assert not re.findall("Overfull.*|Float too large.*", log)
    widths = list(map(float, re.findall(r"natural ([\d.]+)pt", log)))
    assert len(widths) >= len(tables) and LINE_WIDTH / max(widths) > 0.55
