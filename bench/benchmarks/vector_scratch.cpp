// A convolution of one row that sums into a std::vector, so that its time depends on where malloc puts that.
#include <kerncheck/plugin.h>

#include <algorithm>
#include <vector>

namespace {

kerncheck_status describe(kerncheck_reply* reply) {
  reply->describe(reply, R"({"domain": "plain, op=conv_forward, rank=1, batch=1, channels=1, filters=1"})");
  return KERNCHECK_OK;
}

// Vectors of 16 bytes would suit every address that malloc gives.
#ifdef __x86_64__
[[gnu::target_clones("avx2", "default")]]
#endif
void add_scaled(float* __restrict sums, const float* __restrict x, float weight, int64_t count) {
  for (int64_t i = 0; i < count; ++i) sums[i] += weight * x[i];
}

kerncheck_status run(const kerncheck_call* call, kerncheck_reply* /*reply*/) {
  const auto* x = static_cast<const float*>(call->x->data);
  const auto* w = static_cast<const float*>(call->w->data);
  const int64_t taps = call->w->shape[2];
  const int64_t count = call->y->shape[2];
  const bool is_flipped = call->conv->mode == KERNCHECK_CONVOLUTION;
  std::vector<float> sums(count);
  for (int64_t tap = 0; tap < taps; ++tap)
    add_scaled(sums.data(), x + tap, w[is_flipped ? taps - 1 - tap : tap], count);
  std::ranges::copy(sums, static_cast<float*>(call->y->data));
  return KERNCHECK_OK;
}

}  // namespace

const kerncheck_backend* kerncheck_plugin() {
  static const kerncheck_backend backend{.abi_version = KERNCHECK_ABI_VERSION, .describe = describe, .run = run};
  return &backend;
}
