#include <kerncheck/plugin.h>

static kerncheck_status describe(kerncheck_reply* reply) {
  reply->describe(reply, "{\"domain\": \"plain, op=conv_forward, rank=1, dilation=any\"}");
  return KERNCHECK_OK;
}

/* A plain domain has only packed f32 tensors, so the strides need not be read. */
static kerncheck_status run(const kerncheck_call* call, kerncheck_reply* reply) {
  (void)reply;
  const float* x = call->x->data;
  const float* w = call->w->data;
  float* y = call->y->data;
  const int64_t channels = call->x->shape[1];
  const int64_t length = call->x->shape[2];
  const int64_t taps = call->w->shape[2];
  for (int64_t n = 0; n < call->y->shape[0]; ++n) {
    for (int64_t k = 0; k < call->y->shape[1]; ++k) {
      for (int64_t i = 0; i < call->y->shape[2]; ++i) {
        float sum = 0;
        for (int64_t term = 0; term < channels * taps; ++term) {
          const int64_t j = i + term % taps * call->conv->dilation[0];
          sum += x[(n * channels + term / taps) * length + j] * w[k * channels * taps + term];
        }
        *y++ = sum;
      }
    }
  }
  return KERNCHECK_OK;
}

const kerncheck_backend* kerncheck_plugin(void) {
  static const kerncheck_backend backend = {.abi_version = KERNCHECK_ABI_VERSION, .describe = describe, .run = run};
  return &backend;
}
