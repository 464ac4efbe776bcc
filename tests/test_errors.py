"""Notes and verdicts name options as their reader writes them."""

import lexcore

NOISY = {"games": 3000, "noise": 0.3}


def test_a_note_names_keywords_in_python_and_flags_in_a_command(tmp_path, lexcore_cli, caplog):
    rows = "".join(f"{10 * row},{row * 7 % 5}.5\n" for row in range(50))
    (path := tmp_path / "my --columns x.csv").write_text(f"k,light\n{rows}")
    lexcore.read(path)
    assert "my --columns x.csv: left out" in caplog.text
    assert "read(path, columns=...) keeps it" in caplog.text
    assert "; --columns keeps it" in lexcore_cli("info", path).err


def test_so_does_a_verdict_wherever_the_run_was_made(tmp_path, lexcore_cli):
    flags = [word for name, value in NOISY.items() for word in (f"--{name}", value)]
    printed = lexcore_cli("play", "guessing", *flags, "-o", tmp_path / "run.h5").out
    assert "--concepts prototypes" in printed
    assert "concepts='prototypes'" in str(lexcore.load_result(tmp_path / "run.h5"))
    assert "concepts='prototypes'" in " ".join(lexcore.play("guessing", **NOISY).verdict)
