// A plugin with device memory for an FFT of one element. It also reads the byte after what READS_PAST names.
#include <cuda_runtime_api.h>
#include <kerncheck/plugin.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace {

/// Those of the one c64 element, and of the workspace.
constexpr size_t bytes = 8;

kerncheck_status describe(kerncheck_reply* reply) {
  reply->describe(reply, R"({"memory": "cuda"})");
  return KERNCHECK_OK;
}

kerncheck_status prepare(const kerncheck_call* /*call*/, kerncheck_reply* /*reply*/, void** /*plan*/,
                         size_t* workspace_bytes) {
  *workspace_bytes = bytes;
  return KERNCHECK_OK;
}

kerncheck_status run(const kerncheck_call* call, kerncheck_reply* reply) {
  auto* const stream = static_cast<cudaStream_t>(call->stream);
  const char* setting = std::getenv("READS_PAST");
  const std::string name = setting != nullptr ? setting : "";
  void* read = call->workspace;
  if (name != "workspace") read = name == "y" ? call->y->data : call->x->data;
  std::byte last{};
  cudaError_t status = cudaMemcpyAsync(&last, static_cast<std::byte*>(read) + bytes - (name.empty() ? 1 : 0), 1,
                                       cudaMemcpyDeviceToHost, stream);
  if (status == cudaSuccess && call->fft->in_place == 0)
    status = cudaMemcpyAsync(call->y->data, call->x->data, bytes, cudaMemcpyDeviceToDevice, stream);
  if (status == cudaSuccess) return KERNCHECK_OK;
  const std::string place = std::to_string(reinterpret_cast<uintptr_t>(read) % 256);
  return reply->explain(reply, KERNCHECK_ERROR, (cudaGetErrorName(status) + (", aligned at " + place)).c_str());
}

}  // namespace

const kerncheck_backend* kerncheck_plugin() {
  static const kerncheck_backend backend{
      .abi_version = KERNCHECK_ABI_VERSION, .describe = describe, .prepare = prepare, .run = run};
  return &backend;
}
