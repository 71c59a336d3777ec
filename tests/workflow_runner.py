"""Run the workflow as a user would: the Snakemake command, in a folder of its own."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import yaml

from exactcp_studies.files import write_text

CHECKOUT = Path(__file__).parents[1]
PRESETS = CHECKOUT / "workflow" / "presets"

#: The marks of a test that runs real jobs.
RUNS_JOBS = [
    pytest.mark.slow,
    pytest.mark.extras,
    pytest.mark.skipif(
        not os.environ.get("EXACTCP_SMOKE"),
        reason="runs real jobs: set EXACTCP_SMOKE to the folder in which the smoke preset was run",
    ),
]


def runs_jobs(test):
    for mark in RUNS_JOBS:
        test = mark(test)
    return test


@dataclass
class Runner:
    """Has no data and an empty cache, unless `environment` says otherwise."""

    folder: Path
    config: dict = field(default_factory=dict)
    presets: tuple = ()
    checkout: Path = CHECKOUT
    environment: dict = field(default_factory=dict)

    def start(self, *arguments, cores=("--cores", "2")):
        files = [PRESETS / f"{name}.yaml" for name in self.presets]
        if self.config:
            # Out of sight of git, since the folder may be the checkout.
            files.append(self.folder / ".snakemake" / "test-settings.yaml")
            write_text(files[-1], yaml.safe_dump(self.config, sort_keys=False))
        command = [sys.executable, "-m", "snakemake", *arguments, "--snakefile", self.checkout / "Snakefile"]
        command += [*cores, *(["--configfile", *files] if files else [])]
        isolated = {"EXACTCP_DATA": "", "EXACTCP_CACHE": str(self.folder / "cache"), "no_proxy": "127.0.0.1"}
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env={**os.environ, **isolated, **self.environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=True,
        )

    def run(self, *arguments, succeeds=True, **options):
        process = self.start(*arguments, **options)
        output = process.communicate()[0]
        assert (process.returncode == 0) == succeeds, output
        return output

    def run_as_printed(self, option):
        """Run the manual's command that has this option, with no cores added."""
        manual = (CHECKOUT / "docs" / "configuration.md").read_text("utf-8")
        return self.run(*re.search(f"`snakemake ({option}[^`]*)`", manual)[1].split(), cores=())

    def planned(self, *arguments):
        """Return the jobs that a run would start, as (rule, wildcards) pairs."""
        output = self.run(*arguments, "--dry-run")
        jobs = re.findall(r"^(?:local)?(?:rule|checkpoint) (\w+):\n((?:    .*\n)*)", output, re.MULTILINE)
        wildcards = ("".join(re.findall(r"wildcards: (.*)", details)) for _, details in jobs)
        return [
            (rule, dict(re.findall(r"(\w+)=([^,]+)", text))) for (rule, _), text in zip(jobs, wildcards, strict=True)
        ]
