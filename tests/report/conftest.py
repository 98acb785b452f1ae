import base64
import io
import re

import pytest
from PIL import Image


@pytest.fixture(scope="session")
def pictures_in():
    """The pictures that some HTML holds."""

    def decode(html):
        found = re.findall(rb"data:image/\w+;base64,([\w+/=]+)", html)
        return [Image.open(io.BytesIO(base64.b64decode(each))) for each in found]

    return decode
