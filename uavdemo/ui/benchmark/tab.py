"""The Benchmark tab: a form above the results."""

import gradio as gr

from uavdemo.ui.benchmark.board import Visit
from uavdemo.ui.benchmark.form import Form
from uavdemo.ui.benchmark.results import Results
from uavdemo.ui.shell import Shell


def build(shell: Shell) -> None:
    visit = gr.State(Visit())
    form = Form(shell)
    results = Results(shell, visit)
    form.connect(visit, results)
