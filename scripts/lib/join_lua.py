"""Writes each script, joined from its parts as `script!` does it, into the folder that is named."""

import re
import sys
from pathlib import Path

SOURCE = Path("src")
PRELUDE = SOURCE / "storage/store/lua/prelude.lua"


def scripts() -> dict[str, list[Path]]:
    """The parts of each script, by its name."""
    found: dict[str, list[Path]] = {}
    for file in SOURCE.rglob("*.rs"):
        for name, rest in re.findall(
            r'\b(?:script|reader)!\(\s*"(\w+)",([^;]*);', file.read_text()
        ):
            found[f"{file.parent.name}_{file.stem}_{name}"] = [PRELUDE] + [
                SOURCE / folder / "lua" / f"{part}.lua"
                for folder, parts in re.findall(r'"([\w/]+)":((?:\s+"\w+")+)', rest)
                for part in re.findall(r"\w+", parts)
            ]
    joined = {part for parts in found.values() for part in parts}
    return found | {f"bare_{file.stem}": [file] for file in set(SOURCE.rglob("*.lua")) - joined}


if __name__ == "__main__":
    for name, parts in scripts().items():
        Path(sys.argv[1], f"{name}.lua").write_text("".join(part.read_text() for part in parts))
