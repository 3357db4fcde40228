/* A convolution of one tap and one channel. A variable such as CRASH=5 names the use of each plan that has that slip.
 */
#include <kerncheck/plugin.h>
#include <stdlib.h>
#include <threads.h>

enum { WORKSPACE_BYTES = 100 };

static long number_of(const char* variable) { return getenv(variable) ? strtol(getenv(variable), NULL, 10) : 0; }

static void sleep_for(long milliseconds) {
  const struct timespec time = {.tv_sec = milliseconds / 1000, .tv_nsec = milliseconds % 1000 * 1000000};
  (void)thrd_sleep(&time, NULL);
}

static kerncheck_status describe(kerncheck_reply* reply) {
  reply->describe(reply, "{\"domain\": \"plain, op=conv_forward, rank=1, taps=1, channels=1, filters=1\"}");
  return KERNCHECK_OK;
}

static kerncheck_status prepare(const kerncheck_call* call, kerncheck_reply* reply, void** plan, size_t* bytes) {
  (void)call;
  (void)reply;
  *bytes = WORKSPACE_BYTES;
  *plan = calloc(1, sizeof(long));
  return KERNCHECK_OK;
}

static kerncheck_status run(const kerncheck_call* call, kerncheck_reply* reply) {
  const long use = ++*(long*)call->plan;
  float *x = call->x->data, *w = call->w->data, *y = call->y->data;
  const int64_t count = call->y->shape[0] * call->y->shape[2];
  if (number_of("EACH_MILLISECONDS") > 0) sleep_for(number_of("EACH_MILLISECONDS"));
  if (use == number_of("CRASH")) abort();
  if (use == number_of("HANG")) sleep_for(1000000);
  if (use == number_of("ERROR")) return reply->explain(reply, KERNCHECK_ERROR, "it broke");
  if (use == number_of("REFUSAL")) return reply->explain(reply, KERNCHECK_UNSUPPORTED, "it is tired");
  if (use == number_of("IDLE")) return KERNCHECK_OK;
  for (int64_t i = 0; i < count; ++i) y[i] = x[i] * w[0];
  if (use == number_of("WRONG")) y[0] = -y[0];
  if (use == number_of("INPUT")) x[0] = -x[0];
  if (use == number_of("GUARD")) y[count] = 0;
  if (use == number_of("FAR")) y[count + 6000] = 0;
  if (use == number_of("WORKSPACE")) ((char*)call->workspace)[WORKSPACE_BYTES] ^= 1;
  return KERNCHECK_OK;
}

const kerncheck_backend* kerncheck_plugin(void) {
  static const kerncheck_backend backend = {
      .abi_version = KERNCHECK_ABI_VERSION, .describe = describe, .prepare = prepare, .run = run, .release = free};
  return &backend;
}
