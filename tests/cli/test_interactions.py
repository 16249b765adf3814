import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed

from interplay import find_interactions

N, NAMES = 600, [f"rs{index}" for index in range(40)]


@pytest.fixture
def cohort(run):
    """One study as g.bed and g.raw, with rs3 and rs17 planted and the first two not phenotyped."""
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, rng.uniform(0.3, 0.5, 40), (N, 40)).astype(float)
    people = pd.DataFrame({"FID": [f"f{i // 2}" for i in range(N)], "IID": ["007", "7"] * (N // 2)})
    people = people.assign(PAT=0, MAT=0, SEX=rng.integers(1, 3, N), age=rng.normal(50, 9, N))
    risk = 3 * ((calls[:, 3] == 1) ^ (calls[:, 17] == 1)) + (people.age - 65) / 10
    people["PHENOTYPE"] = [0, -9, *(1 + (risk + rng.logistic(size=N) > 0))[2:]]
    calls[rng.random(calls.shape) < 0.02] = np.nan
    properties = {"fid": people.FID, "iid": people.IID, "sex": people.SEX, "sid": NAMES}
    properties |= {"pheno": people.PHENOTYPE.astype(str), "chromosome": ["1"] * 40}
    to_bed("g.bed", calls, properties | {"allele_1": ["A"] * 40, "allele_2": ["G"] * 40})
    table = pd.concat([people, pd.DataFrame(calls, columns=NAMES).astype("Int8")], axis=1)
    table.drop(columns="age").to_csv("g.raw", sep=" ", na_rep="NA", index=False)
    return table[2:]


def found(run, command):
    result = json.loads(run(f"interactions {command} --json").out)
    return [(tuple(i["columns"]), pytest.approx(i["statistic"])) for i in result["interactions"]]


def expected(table, adjust=(), target="PHENOTYPE"):
    result = find_interactions(table[[*NAMES, *adjust]], table[target], adjust=adjust)
    return [(each.columns, each.statistic) for each in result.interactions]


@pytest.mark.parametrize("data", ["g.bed", "g", "g.raw"])
def test_plinks_codes_are_honoured_and_its_ids_are_not_inputs(run, cohort, data):
    assert found(run, data) == expected(cohort)
    outcome = run(f"interactions {data}")
    assert "Skipped 2 samples" in outcome.err
    assert outcome.out.splitlines()[1].startswith("rs3 x rs17 ")
    assert "780 pairs of 40 columns" in outcome.out


def test_cells_are_named_by_allele_and_give_the_rate_of_cases(run, cohort):
    run("interactions g.bed --top 2 -o sets.csv --cells cells.tsv --plot sets.svg")
    assert pd.read_csv("sets.csv").loc[0, ["column_1", "column_2"]].tolist() == ["rs3", "rs17"]
    cell = pd.read_csv("cells.tsv", sep="\t").iloc[1]
    rows = cohort[(cohort.rs3 == 0) & (cohort.rs17 == 1)]
    assert cell.tolist()[:5] == ["rs3 x rs17", "G/G", "A/G", "case", len(rows)]
    assert cell["mean"] == pytest.approx((rows.PHENOTYPE == 2).mean())
    assert "<svg" in Path("sets.svg").read_text()


@pytest.mark.parametrize(
    "style",
    [{"sep": " "}, {"sep": " ", "header": False}, {"sep": "\t", "header": ["#FID", "IID", "age"]}],
    ids=["plink", "headerless", "plink2"],
)
def test_covariates_are_joined_by_id_not_by_position(run, cohort, style):
    ages = cohort[["FID", "IID", "age"]][1:].copy()
    ages.loc[3, "age"] = -9
    ages.sample(frac=1, random_state=0).to_csv("ages.txt", index=False, **style)
    assert found(run, "g.bed --covariates ages.txt") == expected(cohort[2:], ["age"])


def test_sex_a_variant_or_a_covariate_can_take_another_role(run, cohort):
    cohort[["FID", "IID", "age"]].to_csv("ages.csv", index=False)
    both = found(run, "g.bed --covariates ages.csv --adjust sex")
    assert both == expected(cohort, ["age", "SEX"])
    assert found(run, "g.bed --covariates ages.csv --target age") == expected(cohort, target="age")
    out = run("interactions g.bed --adjust rs3 --ignore rs0").out
    assert "of 38 columns" in out
    assert "Covariates: rs3." in out


def test_a_phenotype_with_other_values_is_a_number(run, cohort):
    table = cohort.drop(columns="age").assign(PHENOTYPE=np.arange(N - 2) % 4)
    table.to_csv("q.raw", sep="\t", na_rep="NA", index=False)
    first = json.loads(run("interactions q.raw --json").out)["interactions"][0]
    assert first["df_residual"] == first["n_rows"] - 9


def test_a_table_takes_covariates_from_itself_or_a_file(run, cohort):
    table = cohort[[*NAMES, "PHENOTYPE", "age"]].assign(who=cohort.FID + "-" + cohort.IID)
    table.to_csv("all.csv", index=False)
    table.drop(columns="age").to_csv("genes.csv", index=False)
    table[["who", "age"]].assign(spare=1.5)[::-1].to_csv("ages.csv", index=False)
    answer = expected(cohort, ["age"])
    assert found(run, "all.csv -t phenotype --ignore who --adjust AGE") == answer
    assert found(run, "genes.csv -t phenotype --covariates ages.csv --adjust age") == answer


def test_faults_are_named(run, cohort):
    Path("twice.txt").write_text("FID IID age\nf1 7 30\nf1 7 31\n")
    Path("others.txt").write_text("FID IID age\nx 1 30\nx 2 31\n")
    Path("iid.txt").write_text("IID age\n7 30\n007 31\n")
    cohort.assign(PHENOTYPE=cohort.PHENOTYPE - 1).to_csv(
        "zero.raw", sep=" ", na_rep="NA", index=False
    )
    cohort.to_csv("t.csv", index=False)
    for arguments, refusal in {
        "g.bed --covariates twice.txt": "several rows for 'f1 7'",
        "g.bed --covariates others.txt": "No id of others.txt matches",
        "g.bed --covariates iid.txt": "needs FID and IID",
        "g.bed --target bmi": "no column 'bmi'",
        "g.bed -o g.fam": "also an input",
        "g.bed -o sets.xlsx": "name a .csv",
        "g.bed --plot sets.doc": "name a .png",
        "zero.raw": "both controls (1) and cases (2)",
        "t.csv": "--target",
    }.items():
        run(f"interactions {arguments}", refusal=refusal)
    Path("g.bed").write_bytes(Path("g.bed").read_bytes()[:-1])
    run("interactions g.bed", refusal="belong together")
    Path("g.bim").unlink()
    run("interactions g.bed", refusal="There is no g.bim")
    Path("g.bed").write_text("chr1\t100\t200\n")
    run("interactions g.bed", refusal="not a PLINK 1 .bed file")


def test_workers_give_the_same_answer(run, cohort):
    command = "interactions g.bed --order 3 --top 5 --json"
    assert run(command, "--workers", 1).out == run(command).out


@pytest.mark.skipif(not shutil.which("plink1.9"), reason="plink1.9 is not installed")
@pytest.mark.parametrize("missing", [0, 0.03])
def test_statistics_are_those_of_plinks_boost(run, missing):
    for arguments in (
        f"--dummy 1000 300 {missing} --seed 1 --make-bed",
        "--bfile d --allow-no-sex --fast-epistasis boost --epi1 0.001 --threads 1",
        "--bfile d --allow-no-sex --recode A",
    ):
        subprocess.run(
            ["plink1.9", *arguments.split(), "--out", "d"], check=True, capture_output=True
        )
    theirs = pd.read_csv("d.epi.cc", sep=r"\s+").set_index(["SNP1", "SNP2"])
    assert len(theirs) > 20
    run("interactions d.bed -o ours.csv --top", 2 * len(theirs))
    ours = pd.read_csv("ours.csv", index_col=["column_1", "column_2"])
    np.testing.assert_allclose(
        ours.loc[theirs.index, ["statistic", "df", "p_value"]],
        theirs[["STAT", "DF", "P"]],
        rtol=2e-3,
    )
    assert [statistic for _, statistic in found(run, "d.raw")] == ours.statistic[:20].tolist()
