"""What the readers' tests share beyond `tests.labelled`."""

import json

from tests import labelled
from tests.labelled import BOXES, HEIGHT, WIDTH, named_boxes

LOGS = {
    "log.txt": "2024-05-01 12:00:01 loaded 3 pictures\n",
    "labels/train_log.txt": "epoch 1 loss 0.5\n",
    "stats.json": '{"images": 3, "score": 0.4}',
    "results.csv": "epoch,time,metrics/mAP50(B)\n1,2.5,0.3\n",
    "args.yaml": "task: detect\nname: run\nval: true\n",
    "model.yaml": "nc: 80\nbackbone: []\n",
    "speed.txt": "caf\xe9 7 ms".encode("latin-1"),
}


def labelme_text(boxes=BOXES, extra=()):
    shapes = [{"label": name, "points": [box[2:], box[:2]]} for name, *box in boxes]
    return json.dumps({"shapes": [*shapes, *extra], "imageWidth": WIDTH, "imageHeight": HEIGHT})


def in_format(format, boxes=BOXES):
    if format == "labelme":
        return {"images/a.jpg": None, "images/a.json": labelme_text(boxes)}
    return labelled.in_format(format, boxes)


def only_boxes(dataset):
    [labels] = dataset.annotations.values()
    return named_boxes(labels)
