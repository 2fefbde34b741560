"""The Benchmark tab: the answer, a form for other data, and the results in full."""

from uavdemo.ui.benchmark.form import Form
from uavdemo.ui.benchmark.results import Results, results_panel, stored_picker
from uavdemo.ui.benchmark.state import BenchmarkState
from uavdemo.ui.shell import Shell


def build(shell: Shell) -> None:
    state = shell.state(BenchmarkState())
    stored = stored_picker()
    answer = results_panel("answer", "<p>Loading the results…</p>")
    form = Form(shell)
    form.connect(state, Results(shell, state, stored, answer))
