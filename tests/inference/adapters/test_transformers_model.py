import pytest
import supervision as sv
import torch
from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError

from tests.foreign import IMAGE, assert_same_boxes
from uavdemo import InputError, load

transformers = pytest.importorskip("transformers")
DETR = "facebook/detr-resnet-50"


def library_finds(source, conf, **options):
    processor = transformers.AutoImageProcessor.from_pretrained(source)
    model = transformers.AutoModelForObjectDetection.from_pretrained(source)
    with torch.no_grad():
        output = model(**processor(images=IMAGE, return_tensors="pt", **options))
    [found] = processor.post_process_object_detection(output, conf, [IMAGE.shape[:2]])
    xyxy = found["boxes"].numpy().clip(0, IMAGE.shape[1::-1] * 2)
    return sv.Detections(xyxy, None, found["scores"].numpy(), found["labels"].numpy())


@pytest.fixture(scope="module")
def detr():
    try:
        snapshot_download(DETR, allow_patterns=["*.json", "*.safetensors"])
    except LocalEntryNotFoundError:
        pytest.skip("the Hugging Face Hub cannot be reached")
    return load(f"hf:{DETR}")


def test_detr_gives_the_boxes_that_transformers_gives(detr):
    expected = library_finds(DETR, 0.1, size={"shortest_edge": 270, "longest_edge": 480})
    assert_same_boxes(detr(IMAGE, 0.1, 480), expected)
    assert [detr.passes(*sides)[0].long_side for sides in ((480, 270), (400, 300))] == [1333, 1066]
    assert (detr.name, detr.classes[3], round(detr.parameters / 1e6)) == (DETR[9:], "car", 42)


def test_its_scores_have_gradients_at_its_default_layer(detr):
    model, maps = detr.differentiable(), []
    assert list(model.layers) == [f"backbone P{level}" for level in (5, 4, 3, 2)]
    with model.layers["backbone P5"][0].register_forward_hook(lambda *call: maps.append(call[2])):
        boxes, logits, _ = model.run(IMAGE, 256)
    best, query = detr(IMAGE, 0, 256)[0], logits.amax(1).argmax()
    assert boxes[query].clip(0, (480, 270) * 2) == pytest.approx(best.xyxy[0], abs=0.05)
    assert logits.max().sigmoid().item() == pytest.approx(best.confidence[0], abs=1e-4)
    assert torch.autograd.grad(logits.max(), maps)[0].any()


def test_a_folder_with_a_model_of_one_shape_gives_the_librarys_boxes(tmp_path):
    torch.manual_seed(0)
    small = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.YolosConfig(**small, intermediate_size=32, initializer_range=0.2)
    transformers.YolosForObjectDetection(config).save_pretrained(tmp_path)
    transformers.DetrImageProcessor(size={"height": 96, "width": 96}).save_pretrained(tmp_path)
    detector = load(f"hf:{tmp_path}")
    assert_same_boxes(detector(IMAGE, 0.01), library_finds(tmp_path, 0.01))
    assert detector.input_size == 96 and detector.gflops > 0 and detector.fingerprint


def test_a_folder_without_a_detector_is_one_message(tmp_path):
    with pytest.raises(InputError, match=r"cannot be loaded as an object detector \([^\n]+\)$"):
        load(f"hf:{tmp_path}")
