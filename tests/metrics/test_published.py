import csv

from uavdemo.metrics.published import REPORTED, reported_table


def test_the_figures_are_those_of_the_papers(shared):
    with (shared / "design/published.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(REPORTED)
    for row in rows:
        ours = vars(reported_table(row["paper"], int(row["table"]))[row["row"]])
        for key, text in row.items():
            assert ours[key] == (type(ours[key])(text) if text else None)
