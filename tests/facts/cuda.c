/* A stand-in for the NVIDIA driver's libcuda. STAND_IN_ORDER has the position in STAND_IN_GPUS of each
 * GPU that CUDA shows, in its order. STAND_IN_CUINIT and STAND_IN_CONTEXT are errors to give; -1 crashes.
 * With STAND_IN_ONE_VISIBLE, CUDA_VISIBLE_DEVICES may name one GPU to show.
 * Each GPU that is opened gets a line in the file STAND_IN_OPENED. */
#include <unistd.h>

#include "stand_in.h"

enum { OK = 0, INVALID_VALUE = 1, NO_DEVICE = 100, UNSUPPORTED_PTX_VERSION = 222 };

static const char *order(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && getenv("STAND_IN_ONE_VISIBLE") ? visible : getenv("STAND_IN_ORDER");
}

int cuInit(unsigned flags) {
    int error = setting("STAND_IN_CUINIT", *order() ? OK : NO_DEVICE);
    if (error < 0) abort();
    return error;
}
int cuGetErrorName(int code, const char **name) {
    *name = code == UNSUPPORTED_PTX_VERSION ? "CUDA_ERROR_UNSUPPORTED_PTX_VERSION" : NULL;
    return *name ? OK : INVALID_VALUE;
}
int cuDriverGetVersion(int *version) { *version = cuda_version(); return OK; }
int cuDeviceGetCount(int *count) { *count = strlen(order()); return OK; }
int cuDeviceGet(int *device, int index) { *device = order()[index] - '0'; return OK; }
int cuDeviceGetName(char *text, int size, int device) {
    snprintf(text, size, "%s", name_of(gpus()[device]));
    return OK;
}
int cuDeviceGetUuid(char *uuid, int device) {
    memcpy(uuid, "\x0b\xcd\xef\x01\x23\x45\x67\x89\xab\xcd\xef\x01\x23\x45\x67\x89", 16);
    uuid[0] += 16 * device;
    return OK;
}
int cuDeviceTotalMem_v2(size_t *total, int device) { *total = 80ULL << 30; return OK; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    if (attribute == 20) { *value = compute_mode_of(gpus()[device]); return OK; }
    int capability = capability_of(gpus()[device]);
    *value = attribute == 75 ? capability / 10 : capability % 10;
    return attribute == 75 || attribute == 76 ? OK : INVALID_VALUE;
}
int cuDevicePrimaryCtxRetain(void **context, int device) {
    if (getenv("STAND_IN_OPENED")) {
        FILE *log = fopen(getenv("STAND_IN_OPENED"), "a");
        fprintf(log, "%d %d\n", getpid(), device);
        fclose(log);
    }
    return setting("STAND_IN_CONTEXT", OK);
}
int cuCtxSetCurrent(void *context) { return OK; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { *free = 60ULL << 30, *total = 80ULL << 30; return OK; }

/* PTX 7.8 came with CUDA 11.8, and no driver takes a later one than its own. Machine code has no version. */
int cuModuleLoadData(void **module, const char *code) {
    const char *line = strstr(code, ".version ");
    int major, minor;
    if (!line) return strncmp(code, "\177ELF", 4) ? INVALID_VALUE : OK;
    sscanf(line, ".version %d.%d", &major, &minor);
    return (major + 4) * 1000 + minor * 10 > cuda_version() ? UNSUPPORTED_PTX_VERSION : OK;
}

/* MXNet links these too, and calls none of them at its import. */
#define UNUSED(name) int name(void) { abort(); }
UNUSED(cuGetErrorString) UNUSED(cuGraphKernelNodeGetParams) UNUSED(cuGraphNodeGetType) UNUSED(cuLaunchKernel)
UNUSED(cuModuleGetFunction) UNUSED(cuModuleLoadDataEx) UNUSED(cuModuleUnload)
