#include "core/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "core/interrupt.hpp"
#include "core/machine.hpp"

namespace kerncheck {

void parallel_ranges(int64_t count, int64_t cost_each, const std::function<void(int64_t, int64_t)>& body) {
  // About a millisecond: far more than a thread costs to start, and soon enough to answer Ctrl-C.
  constexpr int64_t operations_per_range = 1 << 20;
  const int64_t step = std::max<int64_t>(1, operations_per_range / std::max<int64_t>(1, cost_each));
  std::atomic<int64_t> next{0};
  const auto work = [&] {
    for (int64_t first = next.fetch_add(step); first < count && interrupting_signal() == 0;
         first = next.fetch_add(step)) {
      body(first, std::min(count, first + step));
    }
  };
  {
    static const int64_t cores = usable_cores();
    std::vector<std::jthread> threads;
    for (int64_t i = 1; i < std::min(cores, count / step); ++i) threads.emplace_back(work);
    work();
  }
  throw_if_interrupted();
}

}  // namespace kerncheck
