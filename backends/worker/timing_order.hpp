#pragma once

#include <vector>

#include "core/json.hpp"

namespace kerncheck {

/// A `time` request. docs/worker-protocol.md says what each part is for. Places are in bytes from the arena's start.
struct TimingOrder {
  int64_t iterations = 1;
  bool reload = false;
  std::vector<int64_t> stamps;
  int64_t restore_offset = 0;
  int64_t restore_bytes = 0;
  int64_t evict_bytes = 0;

  /// What the call with this number XORs into stamp `index`. The odd factor makes all four bytes change, and none
  /// repeat.
  static std::byte stamp_of(uint64_t call, size_t index) {
    return static_cast<std::byte>(call * 0x9E3779B1U >> (8 * (index % 4)));
  }
};

Json timing_order_to_json(const TimingOrder& order);
/// Throws InputError if it reaches outside the arena.
TimingOrder timing_order_from_json(const Json& request, int64_t arena_bytes);

}  // namespace kerncheck
