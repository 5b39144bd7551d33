import pytest

from trunkwright import _git


def test_a_failure_is_a_result(tmp_path):
    result = _git.run("show", "nothing", folder=tmp_path)
    assert (result.subcommand, result.returncode) == ("show", 128)
    assert result.stderr and not result.stdout


def test_output_is_there_as_bytes_and_as_text(tmp_path):
    content = b"one\r\ntwo\r\xff\n"
    _git.run("init", folder=tmp_path)
    blob = _git.run("hash-object", "-w", "--stdin", folder=tmp_path, input=content)
    result = _git.run("cat-file", "blob", blob.names, folder=tmp_path)
    assert (result.raw_stdout, result.stdout) == (content, "one\ntwo\n\ufffd\n")


def test_a_git_that_takes_too_long_is_an_os_error(tmp_path):
    (tmp_path / "git").write_text("#!/bin/sh\nwhile :; do :; done\n")
    (tmp_path / "git").chmod(0o755)
    with pytest.raises(OSError, match="timed out"):
        _git.run("fetch", environment={"PATH": str(tmp_path)}, timeout_seconds=0.05)
