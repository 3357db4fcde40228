#include "backends/worker/host/scattered_heap.hpp"

#include <algorithm>
#include <cstdlib>
#include <random>

#include "backends/worker/protocol.hpp"

namespace kerncheck {

void ScatteredHeap::scatter() {
  if (std::getenv(scatter_variable) == nullptr) return;
  // Enough to use up the holes that were there. Their sizes reach from 16 bytes to two pages, most of them small.
  constexpr size_t chunk_count = 512;
  constexpr unsigned size_classes = 10;
  std::mt19937 random(std::random_device{}());
  while (chunks_.size() < chunk_count) chunks_.emplace_back(1 + random() % (16U << (random() % size_classes)));
  std::ranges::shuffle(chunks_, random);
  chunks_.resize(chunk_count / 2);
}

}  // namespace kerncheck
