#pragma once

#include <cstddef>

#include "backends/worker/timing_order.hpp"

namespace kerncheck {

/// A stretch of the arena, and the plugin's copy of it.
struct Mirror {
  Extent extent;
  std::byte* copy = nullptr;

  [[nodiscard]] size_t size() const { return extent.size(); }
};

}  // namespace kerncheck
