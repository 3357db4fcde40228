#pragma once

#include "backends/lowering/element_kernel.hpp"

namespace kerncheck::gpu {

/// The ForEach of a GPU.
void for_each_on_device(const lowering::ElementKernel& kernel, void* stream);

/// The share of one of a launch's threads. Neighbouring threads take neighbouring elements.
KERNCHECK_HOST_DEVICE inline void run_thread(const lowering::ElementKernel& kernel, int64_t thread, int64_t threads) {
  for (int64_t index = thread; index < kernel.count; index += threads) kernel(index, index + 1);
}

}  // namespace kerncheck::gpu
