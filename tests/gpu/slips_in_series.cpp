// A plugin with device memory that copies x to y. A variable such as CRASH=5 names the use of each plan with that slip.
#include <cuda_runtime_api.h>
#include <kerncheck/plugin.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace {

constexpr size_t workspace_size = 100;
constexpr size_t element_bytes = 8;

kerncheck_status describe(kerncheck_reply* reply) {
  reply->describe(reply, R"({"memory": "cuda", "domain": "plain, op=fft_c2c, axis_count=0, last_axes=any"})");
  return KERNCHECK_OK;
}

kerncheck_status prepare(const kerncheck_call* /*call*/, kerncheck_reply* /*reply*/, void** plan,
                         size_t* workspace_bytes) {
  *workspace_bytes = workspace_size;
  *plan = new int64_t{0};
  return KERNCHECK_OK;
}

void release(void* plan) { delete static_cast<int64_t*>(plan); }

kerncheck_status run(const kerncheck_call* call, kerncheck_reply* reply) {
  const std::string use = std::to_string(++*static_cast<int64_t*>(call->plan));
  const auto has = [&](const char* slip) { return std::getenv(slip) != nullptr && use == std::getenv(slip); };
  if (has("CRASH")) std::abort();
  if (has("ERROR")) return reply->explain(reply, KERNCHECK_ERROR, "it broke");
  if (has("REFUSAL")) return reply->explain(reply, KERNCHECK_UNSUPPORTED, "it is tired");
  if (has("IDLE")) return KERNCHECK_OK;

  auto* const stream = static_cast<cudaStream_t>(call->stream);
  size_t bytes = element_bytes;
  for (int axis = 0; axis < call->y->ndim; ++axis) bytes *= call->y->shape[axis];
  cudaError_t status = cudaMemcpyAsync(call->y->data, call->x->data, bytes, cudaMemcpyDeviceToDevice, stream);
  const auto spoil = [&](const char* slip, void* memory, size_t place) {
    if (has(slip)) status = cudaMemsetAsync(static_cast<std::byte*>(memory) + place, 0x42, sizeof(float), stream);
  };
  spoil("WRONG", call->y->data, 0);
  spoil("INPUT", call->x->data, 0);
  spoil("GUARD", call->y->data, bytes);
  spoil("FAR", call->y->data, size_t{1} << 30U);
  spoil("WORKSPACE", call->workspace, workspace_size);
  return status == cudaSuccess ? KERNCHECK_OK : reply->explain(reply, KERNCHECK_ERROR, cudaGetErrorName(status));
}

}  // namespace

const kerncheck_backend* kerncheck_plugin() {
  static const kerncheck_backend backend{
      .abi_version = KERNCHECK_ABI_VERSION, .describe = describe, .prepare = prepare, .run = run, .release = release};
  return &backend;
}
