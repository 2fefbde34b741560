import json
import os
import subprocess
import sys

OURS = "import uavdemo.yolo_parts"
# What a user's own Ultralytics code goes by. The look-up stands in for the network.
REPORT = """
import ultralytics
from ultralytics.nn import tasks
from ultralytics.utils import checks
utils = ultralytics.utils
socket.getaddrinfo = lambda *arguments: []
print(json.dumps([
    bool(checks.ONLINE), checks.AUTOINSTALL, utils.VERBOSE, tasks.SAFE_LOAD,
    utils.LOGGER.level, utils.LOGGER.disabled, str(checks.USER_CONFIG_DIR),
    str(ultralytics.settings.file_path), str(utils.RUNS_DIR),
    [name for name in os.environ if name.startswith(("YOLO", "ULTRALYTICS"))],
]))
"""


def test_the_users_ultralytics_is_as_without_us_in_either_import_order(tmp_path):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("YOLO")}
    environment |= {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path / ".config")}

    def run(first, lookup, then=""):
        script = f"import json, os, socket\nsocket.getaddrinfo = {lookup}\n{first}{REPORT}{then}"
        printed = subprocess.check_output([sys.executable, "-c", script], env=environment)
        return printed.decode().splitlines()

    [ours_first] = run(OURS, "None")  # it prints nothing, and a look-up would fail
    assert not list(tmp_path.rglob("settings.json"))
    *_, alone, ours_last = run("", "lambda *arguments: []", OURS + REPORT)
    assert ours_first == ours_last == alone
    [settings] = tmp_path.rglob("settings.json")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"runs_dir": "my-runs"}))
    assert "my-runs" in json.loads(run(OURS, "None")[0])
