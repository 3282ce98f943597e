"""Running the C# export."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from npcbrain.export.build import Build
from npcbrain.export.verify.runtime import Runtime, call, prints, write_driver

# C# runs with a decimal comma, which is where text-based weights go wrong.
GERMAN = {"LANG": "de_DE.UTF-8", "LC_ALL": "de_DE.UTF-8"}
_PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
    <LangVersion>9</LangVersion>
    <TreatWarningsAsErrors>true</TreatWarningsAsErrors>
    <EnableNETAnalyzers>false</EnableNETAnalyzers>
    <UseAppHost>false</UseAppHost>
    <UseSharedCompilation>false</UseSharedCompilation>
  </PropertyGroup>
</Project>
"""
_NO_PACKAGES = "<configuration><packageSources><clear /></packageSources></configuration>\n"
_ADVICE = "Install the .NET SDK or Mono."


def build_mono(folder: Path, *flags: str) -> list[str]:
    """Compiles the folder's C# files. Returns the command that starts them."""
    sources = sorted(file.name for file in folder.glob("*.cs"))
    usual = ["-optimize", "-warnaserror", "-codepage:utf8", "-out:driver.exe"]
    call(["mcs", *usual, *flags, *sources], folder)
    return ["mono", "driver.exe"]


def build_dotnet(folder: Path) -> list[str]:
    """The same on .NET, with no download."""
    (folder / "driver.csproj").write_text(_PROJECT)
    (folder / "nuget.config").write_text(_NO_PACKAGES)
    build = ["dotnet", "build", "-c", "Release", "-o", "built", "-v", "quiet", "-nodeReuse:false"]
    call(build, folder, DOTNET_CLI_TELEMETRY_OPTOUT="1", DOTNET_NOLOGO="1")
    return ["dotnet", "built/driver.dll"]


def run_mono(folder: Path, builds: Sequence[Build], flags: Sequence[str] = ()) -> None:
    write_driver("csharp/driver.cs", folder, builds)
    program, *arguments = build_mono(folder)
    call([program, *flags, *arguments], folder, **GERMAN)


def run_dotnet(folder: Path, builds: Sequence[Build]) -> None:
    write_driver("csharp/driver.cs", folder, builds)
    call(build_dotnet(folder), folder, **GERMAN)


def _dotnet_unfit() -> str | None:
    has_sdk = prints(r"([5-9]|\d\d)\.", "dotnet", "--list-sdks")
    return None if has_sdk else f"dotnet has no SDK of version 5 or later. {_ADVICE}"


RUNTIMES = (
    Runtime(".NET", "csharp", run_dotnet, ("dotnet",), _ADVICE, _dotnet_unfit, crowd=True),
    Runtime("Mono", "csharp", run_mono, ("mcs", "mono"), _ADVICE, crowd=True),
)
