"""Who was tested."""

import pandas as pd

from slidetrial.report import wording
from slidetrial.report.blocks import Block, Figure, Heading, Section, Table
from slidetrial.report.figures.flow import flow_diagram
from slidetrial.report.outputs import Outputs, pick

HOW_TO_READ = (
    "An enriched set over-samples rare kinds of case, which shows how the model does on each but makes its "
    "predictive values unlike a clinic's. A prevalence set reweights the same patients to a clinic's mix: it "
    "adds no patients, and assumes that the cases within each stratum are like the clinic's."
)


def section(outputs: Outputs) -> Section:
    study, blocks = outputs.study, list[Block]()
    flows, sizes = outputs.table("testsets", "flow"), outputs.table("testsets", "sizes")
    for name, task in study.tasks.items():
        if len(study.tasks) > 1:
            blocks.append(Heading(name))
        evaluated = pick(outputs.table("performance", "evaluated"), task=name)
        caption = "From the listed images to the analysed ones."
        blocks.append(Figure(f"flow_{name}", flow_diagram(pick(flows, task=name), evaluated), caption))
        own = pick(sizes, task=name)
        kinds = [study.test_sets[n].kind if n != "all" else "whole test split" for n in own["test_set"]]
        cells = {
            "Test set": own["test_set"],
            "Kind": kinds,
            f"{task.unit.capitalize()}s": own["n"].map("{:,}".format),
        }
        cells |= {"Patients": own["n_patients"].map("{:,}".format)} | (
            {"Classes": own["classes"]} if task.classes else {}
        )
        blocks.append(Table(pd.DataFrame(cells)))
        for test_set, spec in study.test_sets_of(name).items():
            strata = pick(outputs.table("testsets", "strata"), task=name, test_set=test_set)
            if len(strata) and not spec.dates:
                blocks.append(
                    Table(_strata(strata, bool(spec.enrich)), f"The strata of '{test_set}'", folded=True)
                )
    flow = pick(flows, task=next(iter(study.tasks))).set_index("step")["n"]
    unit = next(iter(study.tasks.values())).unit
    result = (
        f"Of {wording.count(flow['Test split'], unit)} in the test split, "
        f"{flow['With a reference']:,} could be analysed."
    )
    return Section("testsets", "Test sets", result, blocks, HOW_TO_READ)


def _strata(strata: pd.DataFrame, enriched: bool) -> pd.DataFrame:
    table = pd.DataFrame(
        {"Stratum": strata["stratum"], "In the test split": strata["pool"].map("{:,.0f}".format)}
    )
    if not enriched:
        return table.assign(**{"Share of the clinic": strata["share"].map(wording.percent)})
    chance = (strata["taken"] / strata["pool"]).map(wording.percent)
    counts = {name.capitalize(): strata[name].map("{:,.0f}".format) for name in ("quota", "taken")}
    return table.assign(**counts, **{"Chance of inclusion": chance})
