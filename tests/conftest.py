import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # spinning threads would starve the other test process
os.environ["UAVDEMO_EXAMPLES_URL"] = ""  # no test, and no app that a test starts, downloads photos
os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # gradio_client obeys nothing else
# The tests run Ultralytics itself, as their oracle.
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")


@pytest.fixture(scope="session")
def shared():
    """The folder of real test data, which is too large and too restricted to ship."""
    folder = os.environ.get("UAVDEMO_TEST_DATA")
    if not folder:
        pytest.skip("UAVDEMO_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def lively_network():
    """Builds an untrained network whose output depends on its input, with offsets that move."""
    import torch

    from uavdemo.layers.dcnv2 import OffsetPredictor
    from uavdemo.models.registry import ARCHITECTURES

    @torch.no_grad()
    def build(name, classes=10):
        torch.manual_seed(0)
        network = ARCHITECTURES[name].build(classes)
        for module in network.modules():
            if isinstance(module, OffsetPredictor):
                module.weight.normal_(std=0.02)
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
                # SiLU is near linear here, so that rounding does not grow from layer to layer.
                module.weight.fill_(0.3)
                module.bias.fill_(1.0)
        network(torch.rand(4, 3, 96, 160))
        return network.eval()

    return build
