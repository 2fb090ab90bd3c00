from mien.evaluation.reporting.elements import Table
from mien.evaluation.reporting.report import Report


def test_table_is_aligned_with_fractions_in_percent():
    table = Table("Metrics", ["label", "clips", "UAR"], [["very\nsad", 7, 0.625], ["calm", 12, None]])
    assert str(Report("Title", ["A note."], [table])).splitlines() == [
        "Title",
        "A note.",
        "",
        "Metrics",
        "  label     clips   UAR",
        "  very sad      7  62.5",
        "  calm         12",
    ]


def test_long_table_keeps_five_rows_at_each_end():
    table = Table("Speakers", ["speaker"], [[index] for index in range(30)])
    row_lines = str(Report("Title", tables=[table])).splitlines()[4:]
    assert " ".join(line.strip() for line in row_lines) == "0 1 2 3 4 (20 more) 25 26 27 28 29"
