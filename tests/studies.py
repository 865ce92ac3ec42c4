"""A small study, run as users run it, from a copy of the repository that tests may edit."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import yaml

from conftest import ROOT
from twins import random_calls, random_trait, write_genotypes

TRAIT = "=LDL (mmol/L); $x$ <b>"
STUDY = {
    "cohort": {
        "genotypes": "my data/chr{chrom}.bed",
        "phenotypes": "my data/p.csv",
        "covariates": ["age", "sex"],
        "pcs": 2,
        "ancestry": {"column": "pop", "majority": "EUR", "minorities": ["AFR"]},
    },
    "traits": [{"name": TRAIT, "type": "quantitative"}],
    "reweighting": {"gammas": [0, 1], "folds": 2},
}


class Study:
    def __init__(self, folder):
        self.folder, self.library = folder / "a study", folder / "clone" / "workflow"
        for name in ("workflow", "scripts", "envs", "config"):
            shutil.copytree(ROOT / name, folder / "clone" / name)
        rng = np.random.default_rng(1)
        calls = random_calls(rng, 900, 200, missing=0.002)
        (self.folder / "my data").mkdir(parents=True)
        for chrom, part in enumerate(np.hsplit(calls, 2), 1):
            ids = write_genotypes(self.folder / f"my data/chr{chrom}.bed", part, chrom).samples
        self.table = ids.assign(
            pop=rng.choice(["EUR", "AFR"], 900, p=[0.75, 0.25]),
            age=rng.integers(40, 70, 900),
            sex=rng.choice(["M", "F"], 900),
            **{TRAIT: random_trait(rng, calls)},
        )
        self.table.to_csv(self.folder / "my data/p.csv", index=False)

    def command(self, *arguments, config=STUDY):
        if isinstance(config, dict):
            (self.folder / "study.yaml").write_text(yaml.safe_dump(config))
        name = "study.yaml" if isinstance(config, dict) else config
        return [sys.executable, "-m", "crosspgs", "run", *arguments, f"--configfile={name}"]

    def run(self, *arguments, config=STUDY, fails=False):
        command = self.command(*arguments, config=config)
        environment = os.environ | {"PYTHONPATH": str(self.library)}
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    def pending(self, **options):
        """Return the rules that would run."""
        output = self.run("--dry-run", **options)
        return set(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE)) - {"all"}

    def pending_after_edit(self, module):
        path = self.library / "crosspgs" / module
        original = path.read_text()
        path.write_text(original + "\nEDITED = True\n")
        try:
            return self.pending()
        finally:
            path.write_text(original)
