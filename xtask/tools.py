"""Installs the pinned conda-forge programs into the tools folder. `cargo xtask` runs this inside its own venv."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve

# One prefix for each row, so that two versions of a program can stand side by side.
PREFIXES: dict[str, list[str]] = {
    "current": ["opentofu==1.11.5", "terraform==1.15.5", "terraform-provider-aws==6.46.0"],
    "extra": ["actionlint==1.7.12", "cargo-deny==0.19.0", "terragrunt==1.0.6"],
    "minio": ["minio-server==2025.01.20.14.49.07"],
    "old": ["terraform==1.5.7", "terraform-provider-aws==5.28.0"],
}


async def install_all(tools: Path) -> None:
    for name, specs in PREFIXES.items():
        print(f"  {', '.join(specs)}", flush=True)
        records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
        await install(records, target_prefix=tools / name, cache_dir=tools / "cache", show_progress=sys.stderr.isatty())
        mirror_for_opentofu(tools / name / "plugins")


def mirror_for_opentofu(mirror: Path) -> None:
    """OpenTofu looks for hashicorp/aws under its own registry's name."""
    link = mirror / "registry.opentofu.org"
    if mirror.is_dir() and not link.exists():
        shutil.copytree(mirror / "registry.terraform.io", link, copy_function=os.link)


if __name__ == "__main__":
    asyncio.run(install_all(Path(sys.argv[1])))
    # rattler's threads can crash the interpreter while it shuts down.
    os._exit(0)
