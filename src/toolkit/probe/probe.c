// The device probe for a machine with neither Warpscope nor Python. It prints what ffi.rs prints.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

// Calls a function of the library. One that is missing fails as CUDA_ERROR_NOT_FOUND.
#define CALL(library, name, types, ...) \
    (dlsym(library, name) ? ((int(*) types)dlsym(library, name))(__VA_ARGS__) : 500)

static void hex(const char *key, const char *bytes, int count) {
    printf("%s=", key);
    for (int i = 0; i < count; ++i) printf("%02x", (unsigned char)bytes[i]);
}

static void describe(void *cuda, int device, int last_attribute) {
    char text[256] = {0};
    unsigned mask;
    size_t size;
    if (!CALL(cuda, "cuDeviceGetName", (char *, int, int), text, 255, device)) printf("name=%s\n", text);
    if (!CALL(cuda, "cuDeviceGetUuid_v2", (char *, int), text, device) ||
        !CALL(cuda, "cuDeviceGetUuid", (char *, int), text, device)) {
        hex("uuid", text, 16);
        puts("");
    }
    if (!CALL(cuda, "cuDeviceGetLuid", (char *, unsigned *, int), text, &mask, device)) {
        hex("luid", text, 8);
        printf(" %u\n", mask);
    }
    if (!CALL(cuda, "cuDeviceTotalMem_v2", (size_t *, int), &size, device)) printf("totalGlobalMem=%zu\n", size);
    for (int attribute = 1, value; attribute <= last_attribute; ++attribute)
        if (!CALL(cuda, "cuDeviceGetAttribute", (int *, int, int), &value, attribute, device))
            printf("attribute %d=%d\n", attribute, value);
}

int main(int argc, char **argv) {
    int version, count = 0, device;
    const char *path = getenv("WARPSCOPE_PROBE_RUNTIME");
    void *runtime = path && *path ? dlopen(path, RTLD_LAZY) : NULL;
    if (runtime && !CALL(runtime, "cudaRuntimeGetVersion", (int *), &version)) printf("runtime=%d\n", version);
    void *cuda = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!cuda) {
        printf("no driver=%s\n", dlerror());
        return 0;
    }
    if (!CALL(cuda, "cuDriverGetVersion", (int *), &version)) printf("driver=%d\n", version);
    int status = CALL(cuda, "cuInit", (unsigned), 0);
    if (!status) status = CALL(cuda, "cuDeviceGetCount", (int *), &count);
    for (int ordinal = 0; !status && ordinal < count; ++ordinal) {
        status = CALL(cuda, "cuDeviceGet", (int *, int), &device, ordinal);
        printf("device=%d\n", ordinal);
        if (!status) describe(cuda, device, argc > 1 ? atoi(argv[1]) : 0);
    }
    if (status) printf("error=%d\n", status);
    return 0;
}
