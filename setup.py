"""Lists the packages, which pyproject.toml cannot do for two roots: src/ and conf/."""

from setuptools import find_namespace_packages, setup

CACHES = ["*__pycache__*"]
source = find_namespace_packages("src", include=["npcbrain", "npcbrain.*"], exclude=CACHES)
groups = [f"npcbrain.conf.{name}" for name in find_namespace_packages("conf", exclude=CACHES)]
setup(packages=[*source, "npcbrain.conf", *groups])
