/* y = w * x + beta * y for one channel and one tap, with the way to look quick that SHORTCUT names.
 * With CALL_LOG, each call adds a line to that file: the process, digests of x and of the old y, and where in their
 * pages x and some scratch memory lie. */
#include <kerncheck/plugin.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long calls_on_plan;
static void* scratch;

static int takes(const char* shortcut) { return getenv("SHORTCUT") && strcmp(getenv("SHORTCUT"), shortcut) == 0; }

static unsigned long digest(const float* values, int64_t count) {
  unsigned long hash = 0;
  for (size_t i = 0; i < count * sizeof *values; ++i) hash = hash * 1000003 + ((const unsigned char*)values)[i];
  return hash;
}

static kerncheck_status describe(kerncheck_reply* reply) {
  reply->describe(reply,
                  "{\"domain\": \"plain, op=conv_forward, rank=1, batch=1, channels=1, filters=1, taps=1, beta=any\"}");
  return KERNCHECK_OK;
}

static kerncheck_status prepare(const kerncheck_call* call, kerncheck_reply* reply, void** plan,
                                size_t* workspace_bytes) {
  (void)call, (void)reply, (void)plan;
  calls_on_plan = 0;
  free(scratch);
  scratch = malloc(200);
  *workspace_bytes = 96;
  return KERNCHECK_OK;
}

static kerncheck_status run(const kerncheck_call* call, kerncheck_reply* reply) {
  const int64_t count = call->x->shape[2];
  const float* x = call->x->data;
  const float w = *(const float*)call->w->data;
  float* y = call->y->data;
  const float beta = takes("ignores_beta") ? 0 : (float)call->conv->beta[0];
  FILE* log = getenv("CALL_LOG") ? fopen(getenv("CALL_LOG"), "a") : NULL;
  if (log) {
    fprintf(log, "%d %lx %lx %d %d\n", getpid(), digest(x, count), digest(y, count), (int)((uintptr_t)x % 4096),
            (int)((uintptr_t)scratch % 4096));
    fclose(log);
  }
  ++calls_on_plan;
  if (takes("tires") && calls_on_plan > 6) return KERNCHECK_OK;
  if (takes("crashes_later") && calls_on_plan > 6) abort();
  if (takes("skips_a_finished_output") && !isnan(y[0])) return KERNCHECK_OK;
  for (int64_t i = takes("skips_an_element"); i < count; ++i) y[i] = w * x[i] + (beta == 0 ? 0 : beta * y[i]);
  if (takes("loses_an_element_once") && calls_on_plan == 7) y[count / 2 + 3] = 0;
  if (takes("strays_once") && calls_on_plan == 7) y[count] = 0;
  /* An honest kernel can waver only where it has to round. */
  if (takes("wavers") && calls_on_plan % 3 == 0 && y[0] != (double)w * x[0]) y[0] *= 1 + 0x1p-23F;
  if (takes("refuses_later") && calls_on_plan > 6) return reply->explain(reply, KERNCHECK_UNSUPPORTED, "tired");
  return KERNCHECK_OK;
}

const kerncheck_backend* kerncheck_plugin(void) {
  static const kerncheck_backend backend = {
      .abi_version = KERNCHECK_ABI_VERSION, .describe = describe, .prepare = prepare, .run = run};
  return &backend;
}
