/* A stand-in for the NVIDIA driver's libnvidia-ml. */
#include "stand_in.h"

enum { OK = 0, NOT_SUPPORTED = 3, GPU_IS_LOST = 15 };
typedef const char *Gpu;
typedef struct { unsigned long long total, free, used; } Memory;

static int optional(Gpu gpu) { return *gpu == 'n' ? NOT_SUPPORTED : OK; }

int nvmlInitWithFlags(unsigned flags) {
    if (getenv("STAND_IN_CRASH")) abort();
    return setting("STAND_IN_INIT", OK);
}
int nvmlInit_v2(void) { return nvmlInitWithFlags(0); }
const char *nvmlErrorString(int code) { return "an error"; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { snprintf(text, size, "535.104.05"); return OK; }
int nvmlSystemGetCudaDriverVersion(int *version) { *version = cuda_version(); return OK; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = strlen(gpus()); return OK; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Gpu *gpu) { *gpu = gpus() + index; return OK; }

int nvmlDeviceGetName(Gpu gpu, char *text, unsigned size) {
    snprintf(text, size, "%s", name_of(*gpu));
    return *gpu == 'l' ? GPU_IS_LOST : OK;
}
int nvmlDeviceGetUUID(Gpu gpu, char *text, unsigned size) {
    snprintf(text, size, "GPU-%dbcdef01-2345-6789-abcd-ef0123456789", (int)(gpu - gpus()));
    return OK;
}
int nvmlDeviceGetMemoryInfo(Gpu gpu, Memory *memory) {
    memory->total = 80ULL << 30, memory->free = 70ULL << 30, memory->used = 10ULL << 30;
    return optional(gpu);
}
int nvmlDeviceGetComputeMode(Gpu gpu, int *mode) { *mode = compute_mode_of(*gpu); return optional(gpu); }
int nvmlDeviceGetCudaComputeCapability(Gpu gpu, int *major, int *minor) {
    *major = capability_of(*gpu) / 10, *minor = capability_of(*gpu) % 10;
    return optional(gpu);
}
