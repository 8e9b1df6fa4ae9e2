"""Who is in each test set, and how they came to be there."""

import pandas as pd

from slidetrial import layout
from slidetrial.report import wording
from slidetrial.stages.cases import in_split, is_tied, load_cases
from slidetrial.stages.mixes import mix_of, refuse_unclear_mix
from slidetrial.stages.results import About, Results
from slidetrial.stages.testsets.enriched import enrich
from slidetrial.stages.testsets.replicates import draw_replicates
from slidetrial.study.protocol import Study
from slidetrial.study.task import Task
from slidetrial.study.test_sets import TestSet


def run(study: Study) -> None:
    results = Results("testsets")
    for name, task in study.tasks.items():
        cases = load_cases(study, name)
        pool = cases[in_split(cases)]
        results.detail("flow", _flow(cases, task).assign(task=name))
        members = {"all": pool.assign(stratum="", inclusion_probability=1.0)}
        for set_name, spec in study.test_sets_of(name).items():
            members[set_name] = _select(study, About(name, set_name, set_name), spec, pool, results)
        for set_name, table in members.items():
            columns = table[["patient_id", "stratum", "inclusion_probability"]].reset_index()
            results.detail("members", columns.assign(task=name, test_set=set_name))
            results.detail("sizes", _size(table, task).assign(task=name, test_set=set_name))
    results.write("flow", "members", "sizes", "strata", "replicates")


def _select(study: Study, about: About, spec: TestSet, pool: pd.DataFrame, results: Results) -> pd.DataFrame:
    task = study.tasks[about.task]
    if spec.enrich:
        members, strata, faults = enrich(spec.enrich, task, pool, study.seed)
        fine = "Every quota is filled."
    elif spec.dates:
        first, last = map(pd.Timestamp, spec.dates)
        members = pool[pool["date"].between(first, last)].assign(stratum="", inclusion_probability=1.0)
        strata = pd.DataFrame(
            {"stratum": [f"{first:%F} to {last:%F}"], "pool": len(pool), "taken": len(members)}
        )
        undated = int(pool["date"].isna().sum())
        faults = [f"{wording.count(undated, task.unit)} without a date may belong to it."] * bool(undated)
        faults += ["No test case lies between its dates."] * members.empty
        fine = "It holds every test case between its dates."
    else:
        stratum, shares = mix_of(spec, task, pool, pool["_value"].to_numpy())
        members = pool.assign(stratum=stratum.fillna("(tied)"), inclusion_probability=1.0)
        members = members[members["stratum"].map(shares) != 0]
        sizes = stratum.value_counts().reindex(list(shares), fill_value=0)
        strata = pd.DataFrame({"stratum": list(shares), "pool": sizes.to_numpy(), "share": shares.values()})
        strata = strata.assign(taken=strata["pool"].where(strata["share"] > 0, 0)).query(
            "pool > 0 or share > 0"
        )
        faults = [f"The test split has no case of {name}." for name in strata.query("pool == 0")["stratum"]]
        fine = "The test split has cases of every kind in the clinic's mix."
        if spec.by:
            refuse_unclear_mix(study, about.test_set, task, pool, stratum, shares)
        if task.classes and not faults:
            fine += f" That clinic is {_class_shares(task, pool, stratum, shares)}."
        if not faults:
            replicates = draw_replicates(stratum, shares, spec, study.seed)
            results.detail("replicates", replicates.assign(task=about.task, test_set=about.test_set))
    results.detail("strata", strata.assign(task=about.task, test_set=about.test_set))
    results.find("test_set", about, "fail" if faults else "pass", " ".join(faults) or fine)
    return members


def _class_shares(task: Task, pool: pd.DataFrame, stratum: pd.Series, shares: dict[str, float]) -> str:
    weights = (stratum.map(shares) / stratum.map(stratum.value_counts())).groupby(pool["_value"]).sum()
    return wording.listing(
        [f"{wording.percent(w / weights.sum())} {task.name_of(v)}" for v, w in weights.items()]
    )


def _size(members: pd.DataFrame, task: Task) -> pd.DataFrame:
    counts = members["_value"].value_counts()
    classes = [f"{name}: {counts.get(n, 0):,}" for n, name in enumerate(task.classes)]
    tied = [f"tied: {is_tied(members).sum():,}"] * bool(is_tied(members).any())
    row = {
        "n": len(members),
        "n_patients": members["patient_id"].nunique(),
        "classes": "; ".join(classes + tied),
    }
    return pd.DataFrame([row])


def _flow(cases: pd.DataFrame, task: Task) -> pd.DataFrame:
    """The steps from every listed unit to the analysed ones. `kept` is false for those that leave."""
    slides = pd.read_parquet(layout.SLIDES, columns=["patient_id", "rescan_of"])
    rescans = slides[slides["rescan_of"].notna()]
    test = cases[cases["split"] == "test"]
    unleaked, pool = test[~test["_leaked"]], cases[in_split(cases)]
    steps = [
        ("Images listed", True, slides),
        ("Rescans, used only for stability", False, rescans),
        (f"{task.unit.capitalize()}s", True, cases),
        ("Train split", False, cases[cases["split"] == "train"]),
        ("Tune split", False, cases[cases["split"] == "tune"]),
        ("Test split", True, test),
        ("Leaked", False, test[test["_leaked"]]),
        ("No reference", False, unleaked.drop(pool.index)),
        ("Tied, awaiting adjudication", False, pool[is_tied(pool)]),
        ("With a reference", True, pool[~is_tied(pool)]),
    ]
    rows = [(step, kept, len(table), table["patient_id"].nunique()) for step, kept, table in steps]
    return pd.DataFrame(rows, columns=["step", "kept", "n", "n_patients"])
