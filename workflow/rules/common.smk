import sys
from contextlib import contextmanager

from crosspgs.config import resolve_config
from crosspgs.environments import WORKFLOW_ROOT
from crosspgs.errors import InputError
from crosspgs.fingerprint import code_hash

# The demo's config is read only when there is no other, so none of it can leak into a study.
if not (workflow.overwrite_configfiles or "analyses" in config or "cohort" in config):

    configfile: WORKFLOW_ROOT / "config" / "config.yaml"


@contextmanager
def plain_errors():
    """Show bad input as a message, with no traceback."""
    try:
        yield
    except InputError as error:
        sys.exit(f"Error: {error}")


def code(script, *modules):
    """Hash the code behind a rule. As a param, it reruns the rule when the library changes."""
    return code_hash(WORKFLOW_ROOT / "scripts" / f"{script}.py", *modules)


def plink_files(prefix):
    return multiext(prefix, ".bed", ".bim", ".fam")


def scaled(amount):
    """Make a resource that grows with each retry, from a number or a function of the inputs."""
    return lambda wildcards, input, attempt: int(
        attempt * (amount(input) if callable(amount) else amount)
    )


def fit_threads(genotype_mb):
    """Small fits are mostly start-up, and do better side by side."""
    return 1 if genotype_mb < 100 else 8


def fit_memory(genotype_mb):
    return 3000 + min(1.2 * genotype_mb, 5000)


with plain_errors():
    settings = resolve_config(config)

under_conda = "conda" in {
    method.name.lower() for method in workflow.deployment_settings.deployment_method
}
targets = []  # Each rule file adds what it makes by default.
figures = {}  # Each rule file adds its figures; rules/figures.smk turns them into rules.
solver = {"early_stop": settings["lasso"]["early_stop"]}
glum = "results/tools/glum.txt" if settings["lasso"]["solver"] == "glum" else []


include: "tools.smk"
