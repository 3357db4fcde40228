#pragma once

#include "backends/worker/arena.hpp"
#include "properties/judge/probe_data.hpp"
#include "properties/large/ties.hpp"

namespace kerncheck {

/// What one tensor of a large case holds before a run: each few thousand elements are a window, at a random place, onto
/// a small pool of random values.
struct SeededTensor {
  /// In the arena.
  TensorView view;
  int64_t bytes = 0;
  uint64_t key = 0;
  int64_t window_places = 1;
  Distribution distribution;
  /// The share of the pool that is not made 0.
  double density = 1;
  /// Empty for an output that holds poison.
  std::vector<std::byte> pool;
  /// Whether bytes between its elements are guards.
  bool has_gaps = false;
  /// Before it, and after it.
  std::array<std::span<std::byte>, 2> guards;

  [[nodiscard]] int64_t chunk_count() const;
  [[nodiscard]] const std::byte* window(int64_t chunk) const;
};

/// The data of one probe of a large case, wherever it is then put. The arena must be laid out for the case.
class SeededData {
 public:
  /// Whether the case's strides are ones that it can walk.
  static bool takes(const Case& problem);

  SeededData(Arena& arena, const Case& problem, const DataPlan& plan, const ProbeOrder& order);

  [[nodiscard]] const TensorView& tensor(Role role) const { return tensors_[role].view; }

 protected:
  /// Whether a run must leave its elements as they are.
  [[nodiscard]] bool is_kept(Role role) const;

  Arena& arena_;
  const Case& problem_;
  /// All of the case's, but for a y that lies over x.
  Roles filled_;
  ByRole<SeededTensor> tensors_;
  Ties ties_;
};

/// The axes along which a tensor moves in memory, by falling stride: their extents, and their strides.
std::array<Dims, 2> stored_axes(const TensorView& tensor);

}  // namespace kerncheck
