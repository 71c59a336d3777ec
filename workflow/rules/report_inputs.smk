# What the report and the reference copy draw on.

STAGES = ["comparison", "timing", "bootstrap", "sensitivity"]
REPORT = f"{RESULTS}/report.html"
COMMITTED_REFERENCE = Path(workflow.basedir, "results", "reference")


def benchmark_files():
    return [path for exhibit in EXHIBITS if exhibit["stage"] == "benchmark" for path in exhibit["files"].values()]


def benchmark_if_asked(wildcards):
    """The benchmark runs by name only; as a standing input it would rerun whenever it was out of date."""
    return benchmark_files() if "benchmark" in workflow.dag_settings.targets else []


def optional_files(wildcards):
    """When each file that the report uses, if it is there, last changed. Inputs need no such watch."""
    paths = [*COMMITTED_REFERENCE.glob("tables/*.csv")]
    paths += [] if benchmark_if_asked(wildcards) else map(Path, benchmark_files())
    return {str(path): path.stat().st_mtime for path in sorted(paths) if path.exists()}


def report_inputs():
    return {
        "claims": [CLAIMS[stage] for stage in STAGES if stage in CLAIMS],
        "records": [path for name in DOWNLOADS for path in download_record(name)],
        "benchmark": benchmark_if_asked,
        "captions": sorted({exhibit["caption"] for exhibit in EXHIBITS}),
        "code": modules("studies/report", "studies/report/page.html"),
    }
