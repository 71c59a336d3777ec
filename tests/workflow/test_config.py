import pytest
import yaml

from workflow_runner import CHECKOUT, Runner


@pytest.mark.slow
def test_a_bad_config_is_refused_before_any_job_and_without_a_traceback(tmp_path):
    output = Runner(tmp_path, {"measures": {"knn": {"metric": "euclid"}}}).run(succeeds=False)
    assert "measures.knn: " in output
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_the_paper_preset_resolves_and_numbers_may_come_as_text(tmp_path):
    overrides = ["--config", "comparison={shards: 3, refit_budget: 1e9}", "downloads={required: false}"]
    jobs = Runner(tmp_path, presets=["paper"]).planned(*overrides)
    assert {"download", "predict_shard", "time_measure", "report"} <= {rule for rule, _ in jobs}
    assert {wildcards["shards"] for rule, wildcards in jobs if rule == "predict_shard"} == {"3"}
    assert len({wildcards["repetition"] for rule, wildcards in jobs if rule == "time_measure"}) == 5


@pytest.mark.slow
def test_unlocking_needs_no_cores(tmp_path):
    assert "Unlocked" in Runner(tmp_path).run_as_printed("--unlock")


def test_the_slurm_profile_turns_to_sacct_wherever_squeue_could_forget_a_job_between_checks():
    # The plugin checks at least every 180 s, and asks sacct where MinJobAge is under three first intervals.
    profile = yaml.safe_load((CHECKOUT / "workflow" / "profiles" / "slurm" / "config.yaml").read_bytes())
    assert 3 * profile["slurm-init-seconds-before-status-checks"] > 180
