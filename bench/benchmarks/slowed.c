/* Another plugin, made slower by a known share: SLOWED_PLUGIN is its path, and SLOWED_BY the share, such as 0.1. */
#include <dlfcn.h>
#include <kerncheck/plugin.h>
#include <stdlib.h>
#include <time.h>

static kerncheck_backend inner;
static double share;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static kerncheck_status run(const kerncheck_call* call, kerncheck_reply* reply) {
  const double start = now();
  const kerncheck_status status = inner.run(call, reply);
  const double end = start + (1 + share) * (now() - start);
  while (now() < end) {
  }
  return status;
}

const kerncheck_backend* kerncheck_plugin(void) {
  static kerncheck_backend slowed;
  const char* path = getenv("SLOWED_PLUGIN");
  const char* by = getenv("SLOWED_BY");
  void* library = path && by ? dlopen(path, RTLD_NOW) : NULL;
  if (!library) return NULL;
  share = strtod(by, NULL);
  slowed = inner = *((const kerncheck_backend* (*)(void))dlsym(library, "kerncheck_plugin"))();
  slowed.run = run;
  return &slowed;
}
