"""One cow at (10, 20, 40, 50) of an 80 x 60 image, as each labelling tool writes it."""

import json
import posixpath

from known_runs import write


def _coco(image):
    images = [{"id": 1, "file_name": image, "width": 80, "height": 60}]
    annotations = [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 20, 30, 30]}]
    return json.dumps({"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "cow"}]})


def labelme(*shapes, image="a.png", size=(80, 60)):
    content = {"version": "5.5.0", "shapes": shapes, "imagePath": image, "imageWidth": size[0], "imageHeight": size[1]}
    return json.dumps(content, indent=1)


def region(value, kind="rectanglelabels", **more):
    return {"type": kind, "original_width": 80, "original_height": 60, "value": {kind: ["cow"], **value}, **more}


def task(*results, image="a.png", **more):
    return {"data": {"image": image}, "annotations": [{"result": results, "was_cancelled": False}], **more}


def cvat(*shapes, image="a.png"):
    head = f'<annotations><version>1.1</version>\n<image id="0" name="{image}" width="80" height="60">\n'
    return head + "\n".join(shapes) + "</image></annotations>"


PERCENT = {"x": 12.5, "y": 100 / 3, "width": 37.5, "height": 50}
FORMATS = ("coco", "voc", "yolo", "labelme", "label_studio", "cvat", "createml")


def write_labels(folder, kind, image):
    stem = posixpath.splitext(image)[0]
    corners = "<xmin>11</xmin><ymin>21</ymin><xmax>40</xmax><ymax>50</ymax>"
    centre = {"x": 25, "y": 35, "width": 30, "height": 30}
    rectangle = {"label": "cow", "shape_type": "rectangle", "points": [[40, 50], [10, 20]]}
    files = {
        "coco": {"result.json": _coco(image)},
        "voc": {f"{stem}.xml": f"<annotation><object><name>cow</name><bndbox>{corners}</bndbox></object></annotation>"},
        "yolo": {f"{stem}.txt": "0 0.3125 0.583333 0.375 0.5", "classes.txt": "cow"},
        "labelme": {f"{stem}.json": labelme(rectangle, image=posixpath.basename(image))},
        "label_studio": {"project-1.json": json.dumps([task(region(PERCENT), image=f"/data/local-files/?d={image}")])},
        "cvat": {"annotations.xml": cvat('<box label="cow" xtl="10" ytl="20" xbr="40" ybr="50"/>', image=image)},
        "createml": {
            "a.json": json.dumps([{"image": image, "annotations": [{"label": "cow", "coordinates": centre}]}])
        },
    }
    for name, content in files[kind].items():
        write(folder / name, content)
    return folder
