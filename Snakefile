from snakemake.utils import min_version

from slidetrial import layout
from slidetrial.pipeline.imaging import ImagingPlan
from slidetrial.pipeline.plan import Plan

min_version("9.20")

if "study" not in config:

    configfile: "config/config.yaml"


plan = Plan(str(config["study"]), workflow.deployment_settings, lambda: checkpoints.simulate.get())
imaging = ImagingPlan(plan)
LAUNCH = plan.launch


wildcard_constraints:
    model="[a-z0-9_-]+",


rule all:
    default_target: True
    input:
        layout.REPORT,


include: "workflow/rules/demo.smk"
include: "workflow/rules/ingest.smk"
include: "workflow/rules/images.smk"
include: "workflow/rules/agreement.smk"
include: "workflow/rules/testsets.smk"
include: "workflow/rules/audit.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/networks.smk"
include: "workflow/rules/infer.smk"
include: "workflow/rules/performance.smk"
include: "workflow/rules/localisation.smk"
include: "workflow/rules/stability.smk"
include: "workflow/rules/controls.smk"
include: "workflow/rules/readers.smk"
include: "workflow/rules/monitoring.smk"
include: "workflow/rules/report.smk"
