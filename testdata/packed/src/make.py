"""Packs samples of the neighbouring folders with Python's zipfile. Run it from testdata/packed."""
import io
import zipfile


def sample(name):
    with open("../" + name, "rb") as file:
        return file.read()


def pack(members, zip64=False):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data, method in members:
            info = zipfile.ZipInfo(name)
            info.compress_type = method
            with archive.open(info, "w", force_zip64=zip64) as member:
                member.write(data)
    return out.getvalue()


def write(name, data):
    with open(name, "wb") as file:
        file.write(data)


STORED, DEFLATED = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
fatbin, bundle = sample("cuda/zstd.fatbin"), sample("offload/ccob-v3-zstd.hipfb")

write("demo.whl", pack([
    ("demo/__init__.py", b"print('hello')\n", DEFLATED),
    ("demo/libcuda_part.so", sample("cuda/libmulti.so"), DEFLATED),
    ("demo/librocm_part.so", sample("offload/multi-ccob.so"), DEFLATED),
    ("demo/static.a", sample("offload/archive-fatbin.a"), DEFLATED),
    ("demo/stored.bin", fatbin, STORED),
    ("demo/inner.zip", pack([("deep.hipfb", bundle, STORED)]), DEFLATED),
]))
write("zip64.zip", pack([("a.fatbin", fatbin, DEFLATED), ("b.hipfb", bundle, STORED)], zip64=True))
write("awkward-names.zip", pack([
    (name, bundle, STORED)
    for name in ["../../up", "/root/abs", "a/same", "b/same", "c/SAME", "..", "C:\\x\\nul.so", "esc\x1b[2J", "x" * 400]
]))
