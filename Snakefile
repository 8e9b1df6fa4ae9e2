import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.20")

if (Path(workflow.current_basedir.get_path_or_uri(secret_free=True)) / "workflow" / "slidetrial").is_dir():
    sys.path.insert(0, str(workflow.current_basedir.join("workflow").get_path_or_uri(secret_free=True)))

from slidetrial import layout
from slidetrial.pipeline.plan import Plan

if "study" not in config:

    configfile: "config/config.yaml"


plan = Plan(
    str(config["study"]),
    conda=any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method),
    await_demo=lambda: checkpoints.simulate.get(),
)
LAUNCH = plan.launch


rule all:
    default_target: True
    input:
        layout.REPORT,


include: "workflow/rules/demo.smk"
include: "workflow/rules/ingest.smk"
include: "workflow/rules/agreement.smk"
include: "workflow/rules/testsets.smk"
include: "workflow/rules/audit.smk"
include: "workflow/rules/infer.smk"
include: "workflow/rules/performance.smk"
include: "workflow/rules/report.smk"
