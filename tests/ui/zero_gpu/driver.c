// A libcuda without a device. It leaves a file in STARTED named for each process that starts it.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, NO_DEVICE = 100 };

static int no_device(void) { return NO_DEVICE; }

int cuInit(unsigned flags) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%d", STARTED, getpid());
    fclose(fopen(path, "w"));
    return NO_DEVICE;
}

int cuDriverGetVersion(int *version) {
    *version = 99000;
    return SUCCESS;
}

int cuGetProcAddress_v2(const char *name, void **found, int version, long flags, int *status) {
    *found = no_device;
    if (!strcmp(name, "cuInit")) *found = cuInit;
    if (!strcmp(name, "cuDriverGetVersion")) *found = cuDriverGetVersion;
    if (!strcmp(name, "cuGetProcAddress")) *found = cuGetProcAddress_v2;
    if (status) *status = SUCCESS;
    return SUCCESS;
}
