# Reproduce the studies: `snakemake --cores N`. The settings are in config.yaml.

from snakemake.utils import min_version

min_version("9.0")


configfile: f"{workflow.basedir}/config.yaml"


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/report.smk"


for study in RUN.studies:

    include: f"workflow/rules/{study}.smk"


rule all:
    default_target: True
    input:
        REPORT.page,
