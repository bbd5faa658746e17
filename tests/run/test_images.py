"""Jobs that decode images, and other calls whose results have a shape that only their values decide."""

import pytest

from ..marks import slow

PNG = """
        import struct, zlib
        def png(rows):
            '''Return an image of so many rows, always in the same number of bytes.'''
            def chunk(kind, data):
                return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
            head = chunk(b"IHDR", struct.pack(">IIBBBBB", 4, rows, 8, 2, 0, 0, 0))
            pixels = chunk(b"IDAT", zlib.compress(b"".join(bytes([0] + [row] * 12) for row in range(rows))))
            return (b"\\x89PNG\\r\\n\\x1a\\n" + head + pixels + chunk(b"IEND", b"")).ljust(400, b"\\0")
        def saved(name, content):
            with open(name, "wb") as file:
                file.write(content)
            return os.path.abspath(name)
"""


@pytest.mark.parametrize(
    ("version", "made"),
    [
        ("1.9.1", "mx.image.imdecode(png(rows))"),
        ("1.9.1", "mx.image.imread(saved('one.png', png(rows)))"),
        slow("1.9.1", "nd.contrib.boolean_mask(nd.arange(20), nd.arange(20) < rows)"),
        slow("2.0.0b1", "nd.contrib.dynamic_reshape(nd.arange(80), nd.array([rows, -1], dtype='int32'))"),
        slow("2.0.0b1", "mx.np.unique(mx.np.array(numpy.arange(20) % rows)).as_nd_ndarray()"),
    ],
)
def test_ids_are_held_against_the_shape_that_the_result_has_this_time(job, version, made):
    code = f"""
        for rows, row in ((4, 3), (20, 10), (5, 10)):
            nd.take({made}, nd.array([row])).asnumpy()
            print(rows, flush=True)
    """
    ran = job(version, PNG + code)
    assert (ran.ids, ran.stdout) == (["value.index"], "4\n20\n")
    assert "for an axis of 5" in ran.said("value.index")


@pytest.mark.parametrize("reading", ["imdecode(b'no image')", "imread(saved('jane doe.png', b'no image'))"])
def test_a_damaged_image_is_blamed_and_no_image_is_rehearsed_or_named(job, reading):
    code = f"""
        for count in range(20):
            mx.image.imread(saved("jane doe %d.png" % count, png(4))).wait_to_read()
        mx.image.{reading}.wait_to_read()
    """
    ran = job("1.9.1", PNG + code)
    assert ran.ids == ["file.damaged"]
    assert not any("cvim" in probe["id"] for probe in ran.report["probes"])
    assert "jane" not in str(ran.report)
