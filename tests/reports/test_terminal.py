from qe_spark.reports.terminal import show_segments, worst_segments


def test_marks_can_be_read_without_colour(scores_for, capsys):
    show_segments(scores_for(["un zorna"], ["a rasp here"], [0.5], {"rasp": 0.9, "zorna": 0.8}, gaps=[3]))
    shown = capsys.readouterr().out
    assert "Segment 0  HTER 0.50\n  source  un ⟦zorna⟧\n  mt      a ⟦rasp⟧ here‸\n" in shown


def test_users_text_cannot_drive_the_terminal(scores_for, capsys):
    text = "\x1b[2J [bold]x[/bold] :smile: \u202eb\r\x9b"
    show_segments(scores_for([text], [text], [0.1], id=["\x1b]0;title\x07"]))
    shown = capsys.readouterr().out
    assert r"\x1b[2J [bold]x[/bold] :smile: \u202eb\r\x9b" in shown
    assert shown.replace("\n", "").isprintable()


def test_the_worst_come_first_and_rows_without_scores_never(scores_for, capsys):
    scored = scores_for(list("abcd"), ["a", None, "c", "d"], [0.1, None, 0.7, 0.3])
    assert worst_segments(scored, 2)["id"].to_pylist() == [2, 3]
    show_segments(scored.slice(1, 1))
    assert capsys.readouterr().out == ""
