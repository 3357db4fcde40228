#pragma once

#include <cuda_runtime_api.h>

#include "reports/records/description.hpp"

namespace kerncheck::gpu {

/// Throws an error that names the call, unless it succeeded.
void check(cudaError_t status, std::string_view call);

/// The one GPU that a worker uses: the first that CUDA_VISIBLE_DEVICES leaves.
struct Device {
  std::string name;
  /// 90 for 9.0.
  int compute_capability = 0;
  size_t memory_bytes = 0;
};

/// Throws BackendUnavailable, with the reason, if no GPU works.
Device open_device();

/// What every backend on that device says of it.
Description describe_device(const Device& device, std::string backend_name);

}  // namespace kerncheck::gpu
