#pragma once

#include "backends/plugin/implementation.hpp"
#include "backends/worker/host/device_memory.hpp"
#include "ops/case.hpp"

namespace kerncheck::gpu {

/// One plan, with device memory and a stream of its own, on small integers.
///
/// Only the last entry of the batch (axis 0 of x and y) has data, and the rest is zero. So the reference has little to
/// do, however large the case is.
class DeviceCall {
 public:
  DeviceCall(const Case& problem, std::shared_ptr<const plugin::Plan> plan, int seed = 0);

  /// Runs the plan, and gives the largest distance of the last entry's output from the reference.
  double error();

 private:
  [[nodiscard]] std::byte* last_entry(Role role) const;

  std::unique_ptr<DeviceMemory> memory_{kerncheck_make_cuda_memory()};
  std::shared_ptr<const plugin::Plan> plan_;
  Case whole_;
  Case entry_;
  Operands operands_;
  ByRole<std::shared_ptr<std::byte>> buffers_;
  std::shared_ptr<std::byte> workspace_;
  plugin::Arguments arguments_;
};

/// A wrong or missing term of small integers is at least 1.
constexpr double under_one_step = 0.25;

}  // namespace kerncheck::gpu
