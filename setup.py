"""Lists the packages, which pyproject.toml cannot do for several roots."""

from setuptools import find_namespace_packages, setup

CACHES = ["*__pycache__*"]
ROOTS = {
    "npcbrain": "src/npcbrain",
    "npcbrain.conf": "conf",
    "npcbrain.godot_addon": "examples/godot/addons/npcbrain",
    "npcbrain.unity_addon": "examples/unity/com.npcbrain.agent",
}
inner = [
    f"{package}.{name}"
    for package, folder in ROOTS.items()
    for name in find_namespace_packages(folder, exclude=CACHES)
]
setup(packages=[*ROOTS, *inner])
