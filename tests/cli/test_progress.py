from closeknit.cli import progress


def test_a_log_gets_a_line_only_now_and_then(monkeypatch, capsys):
    with progress.bar() as show:
        show(1, 43_000, "solver")
        monkeypatch.setattr(progress, "_LINE_EVERY", 0)
        show(2000, 43_000, "solver")
    assert capsys.readouterr().err == "2,000 of 43,000: solver\n"
