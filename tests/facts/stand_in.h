/* What the stand-ins for the driver's two libraries share. STAND_IN_GPUS has a letter for each GPU: h, a and r
 * are healthy, n tells NVML no optional field, x is in exclusive mode, and l has fallen off the bus. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int setting(const char *name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }
static int cuda_version(void) { return setting("STAND_IN_CUDA", 12020); }
static const char *gpus(void) { return getenv("STAND_IN_GPUS"); }
static const char *name_of(char gpu) { return gpu == 'h' ? "H100" : gpu == 'r' ? "RTX 4090" : "A100"; }
static int compute_mode_of(char gpu) { return gpu == 'x' ? 3 : 0; }
static int capability_of(char gpu) { return gpu == 'h' ? 90 : gpu == 'r' ? 89 : 80; }
