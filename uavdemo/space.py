"""A folder that is a whole Hugging Face Space, and its upload."""

from http import HTTPStatus
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml
from packaging.requirements import Requirement

import uavdemo
from uavdemo.bundled import PACKAGE, bundled
from uavdemo.data.pictures import list_files
from uavdemo.data.result_files import RECORD, EarlierResults, write_result
from uavdemo.errors import InputError, brief
from uavdemo.models.card import CHECKPOINTS

FREE_HARDWARE = "zero-a10g"  # the Hub's name for ZeroGPU; even CPU Basic needs a paid plan
PYTHON = "3.12.12"  # ZeroGPU offers this one, and no torch newer than these
PINNED = {"torch": "2.11.0", "torchvision": "0.26.0"}
ZERO_GPU_BRINGS = {"pydantic", "psutil", "requests", "typer"}  # Gradio's and `spaces`' pins rule
OURS = {"README.md", "LICENSE", "app.py", "requirements.txt", "uavdemo", "checkpoints"}
_COPIED = {"uavdemo": PACKAGE, "checkpoints": CHECKPOINTS}
_JUNK = {"__pycache__", "_bundled"}
_ABOUT = """
# uavdemo

YOLOv8 beside SPDC-YOLO (doi 10.3390/rs17040685) and PMSE + SCFPN (doi 10.3390/rs16132465) on drone
pictures: boxes, heatmaps and per-class mAP.

The files of this Space are its complete source, under the [AGPL-3.0](LICENSE). The weights were
trained on a quarter of VisDrone2019-DET (AISKYEYE team, Tianjin University), which is for
non-commercial use, and the thermal ones also on HIT-UAV (Suo et al., CC BY 4.0).
The [model card](checkpoints/README.md) has their scores and limits.
"""


def write_space(folder: Path) -> None:
    """`folder` is new, empty, or a Space written earlier, whose files are then replaced."""
    if any(folder.glob("[!.]*")) and not (folder / RECORD).exists():
        raise InputError(f"{folder}: holds other files; choose a new folder for the Space")
    contents = {folder / name: text.encode() for name, text in _texts().items()}
    for name, source in _COPIED.items():
        for file in _files(source):
            contents[folder / name / file.relative_to(source)] = file.read_bytes()
    # All that lies in these folders is uploaded, so nothing of the user's may.
    earlier = EarlierResults([*contents, *(f for name in _COPIED for f in _files(folder / name))])
    for path, content in contents.items():
        write_result(path, content)
    earlier.remove_stale()


def _files(folder: Path) -> list[Path]:
    files = list_files(folder, recursive=True)
    return [file for file in files if _JUNK.isdisjoint(file.relative_to(folder).parts)]


def _texts() -> dict[str, str]:
    front_matter = {
        "title": "uavdemo",
        "emoji": "🚁",
        "sdk": "gradio",
        "sdk_version": metadata.version("gradio"),
        "python_version": PYTHON,
        "app_file": "app.py",
        "license": "agpl-3.0",
        "short_description": "See how and why one drone-picture detector beats another",
    }
    header = yaml.safe_dump(front_matter, sort_keys=False, allow_unicode=True)
    requirements = map(Requirement, _text("requirements.txt").splitlines())
    return {
        "README.md": f"---\n{header}---\n{_ABOUT}",
        "LICENSE": _text("LICENSE"),
        "app.py": _text("app.py"),
        "requirements.txt": "".join(f"{_pinned(each)}\n" for each in requirements),
    }


def push_space(folder: Path, repository: str, hardware: str | None = None) -> str:
    """Create the Space if need be, and upload our files to it. Returns its address.

    Without `hardware`, a new Space gets ZeroGPU and an existing one keeps what it has.
    """
    from huggingface_hub import HfApi
    from huggingface_hub.errors import HfHubHTTPError

    hub: Any = HfApi()  # its list of hardware lags behind the Hub's
    step = f"creating it on {hardware or FREE_HARDWARE}"
    try:
        address = hub.create_repo(
            repository,
            repo_type="space",
            space_sdk="gradio",
            space_hardware=hardware or FREE_HARDWARE,
            exist_ok=True,
        )
        step = "the upload"
        hub.upload_folder(
            repo_id=address.repo_id,
            repo_type="space",
            folder_path=folder,
            allow_patterns=[pattern for name in OURS for pattern in (name, f"{name}/*")],
            ignore_patterns=["*/.*", *(f"*/{name}/*" for name in _JUNK)],
            delete_patterns=["uavdemo/*", "checkpoints/*"],
            commit_message=f"uavdemo {uavdemo.__version__}",
        )
        step = f"the files are uploaded, but moving it to {hardware}"
        if hardware and hub.get_space_runtime(address.repo_id).requested_hardware != hardware:
            hub.request_space_hardware(address.repo_id, hardware)
    except HfHubHTTPError as error:
        status = error.response.status_code
        answer = f"{status}: {error.server_message or error.response.reason_phrase}"
        hint = ". Set HF_TOKEN, or run `hf auth login`" * (status == HTTPStatus.UNAUTHORIZED)
        raise InputError(f"{repository}: {step} failed. The Hub says {answer}{hint}") from None
    except Exception as error:  # its HTTP client, and so its errors, change between versions
        raise InputError(f"{repository}: {step} failed ({brief(error)})") from None
    return str(address)


def _text(name: str) -> str:
    return bundled(name).read_text("utf-8")


def _pinned(requirement: Requirement) -> str:
    name = requirement.name
    if name in ZERO_GPU_BRINGS or (requirement.marker and not requirement.marker.evaluate()):
        return str(requirement)
    return f"{name}=={PINNED.get(name) or metadata.version(name)}"
