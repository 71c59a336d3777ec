from pathlib import Path

import pytest
from snakemake.cli import get_argument_parser

from exactcp._cli import main
from exactcp._cli.reproduce import workflow_root

ROOT = workflow_root()
SMOKE = str(ROOT / "workflow" / "presets" / "smoke.yaml")


@pytest.fixture
def snakemake_sees(monkeypatch):
    """Run the command up to the point where it becomes Snakemake, and parse as Snakemake would."""

    def stop(_, command):
        raise SystemExit(command[command.index("snakemake") + 1 :])

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(["reproduce", *arguments])
        return get_argument_parser().parse_args(stopped.value.code)

    monkeypatch.setattr("os.execv", stop)
    return run


def test_other_arguments_reach_snakemake(snakemake_sees):
    seen = snakemake_sees("--preset", "smoke", "--config", "seed=1", "--cores", "2", "report", "-n")
    assert list(seen.targets) == ["report"]
    assert Path(seen.snakefile).samefile(ROOT / "Snakefile")
    assert (list(map(str, seen.configfile)), seen.config, seen.dryrun) == ([SMOKE], ["seed=1"], True)


@pytest.mark.parametrize("own", [["--configfile", "my file.yaml"], ["--configfile=my file.yaml"]])
def test_a_users_config_file_goes_on_top_of_the_preset(snakemake_sees, own):
    seen = snakemake_sees("comparison", *own, "--preset", "smoke")
    assert list(map(str, seen.configfile)) == [SMOKE, "my file.yaml"]
    assert list(seen.targets) == ["comparison"]


def test_slurm_selects_the_bundled_profile(snakemake_sees):
    assert str(ROOT / "workflow" / "profiles" / "slurm") in snakemake_sees("--slurm").profile


def test_without_the_workflow_it_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr("exactcp._cli.reproduce.workflow_root", lambda: tmp_path)
    with pytest.raises(SystemExit, match="pip uninstall exactcp-core"):
        main(["reproduce"])
