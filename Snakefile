# Reproduce both studies: `snakemake --cores N`. The settings are in config.yaml.

from snakemake.utils import min_version

min_version("9.0")


configfile: f"{workflow.basedir}/config.yaml"


report: "workflow/report/workflow.rst"


include: "workflow/rules/settings.smk"
include: "workflow/rules/common.smk"
include: "workflow/rules/code.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/comparison.smk"
include: "workflow/rules/timing.smk"
include: "workflow/rules/bootstrap.smk"
include: "workflow/rules/sensitivity.smk"
include: "workflow/rules/benchmark.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        REPORT,
