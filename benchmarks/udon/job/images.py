"""The paper's fourth workflow, which spends most of its time in C."""

from io import BytesIO

from PIL import Image, ImageFilter, ImageOps


def thumbnail(row):
    image = Image.open(BytesIO(row["jpeg"]))
    image = image.rotate(10).filter(ImageFilter.GaussianBlur(1))
    image = ImageOps.autocontrast(image.convert("L")).resize((64, 64))  # @breakpoint
    image.save(saved := BytesIO(), "JPEG")
    return row["id"], saved.getvalue()


def build(pictures, source, workers):
    return pictures.map(thumbnail, name="udf", workers=workers)
