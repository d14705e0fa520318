from pathlib import Path

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_it_writes_the_examples_and_keeps_what_was_changed(closeknit, tmp_path):
    folder = tmp_path / "new" / "examples"
    assert closeknit("examples", folder).returncode == 0
    assert (folder / "kubectl/job.yaml").read_bytes() == (EXAMPLES / "kubectl/job.yaml").read_bytes()

    (folder / "demo.yaml").unlink()
    (folder / "tenants.yaml").write_text("mine")
    refused = closeknit("examples", folder)
    assert refused.returncode == 2 and "tenants.yaml exists and differs" in refused.stderr
    assert (folder / "tenants.yaml").read_text() == "mine" and not (folder / "demo.yaml").exists()


def test_a_file_in_place_of_the_folder_is_one_line(closeknit, tmp_path):
    (tmp_path / "taken").touch()
    refused = closeknit("examples", tmp_path / "taken")
    assert refused.returncode == 2 and refused.stderr.startswith("error: cannot write")
