"""The device probe for a machine with neither Warpscope nor a C compiler. It prints what ffi.rs prints."""
import ctypes
import os
import sys


def say(key: str, value: object) -> None:
    print("{}={}".format(key, value), flush=True)


def main(last_attribute: int) -> None:
    number = ctypes.c_int()
    out = ctypes.byref(number)
    try:
        if ctypes.CDLL(os.environ["WARPSCOPE_PROBE_RUNTIME"]).cudaRuntimeGetVersion(out) == 0:
            say("runtime", number.value)
    except (OSError, AttributeError):
        pass
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        return say("no driver", error)
    if cuda.cuDriverGetVersion(out) == 0:
        say("driver", number.value)
    status = cuda.cuInit(0) or cuda.cuDeviceGetCount(out)
    if status:
        return say("error", status)
    get_uuid = getattr(cuda, "cuDeviceGetUuid_v2", None) or cuda.cuDeviceGetUuid
    for ordinal in range(number.value):
        status = cuda.cuDeviceGet(out, ordinal)
        if status:
            return say("error", status)
        device = number.value
        say("device", ordinal)
        text = ctypes.create_string_buffer(256)
        if cuda.cuDeviceGetName(text, 255, device) == 0:
            say("name", text.value.decode("ascii", "ignore"))
        if get_uuid(text, device) == 0:
            say("uuid", text.raw[:16].hex())
        if hasattr(cuda, "cuDeviceGetLuid") and cuda.cuDeviceGetLuid(text, out, device) == 0:
            say("luid", "{} {}".format(text.raw[:8].hex(), number.value % 2**32))
        size = ctypes.c_size_t()
        if cuda.cuDeviceTotalMem_v2(ctypes.byref(size), device) == 0:
            say("totalGlobalMem", size.value)
        for attribute in range(1, last_attribute + 1):
            if cuda.cuDeviceGetAttribute(out, attribute, device) == 0:
                say("attribute {}".format(attribute), number.value)


main(int(sys.argv[1]))
