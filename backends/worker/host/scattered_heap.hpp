#pragma once

#include <cstddef>
#include <vector>

namespace kerncheck {

/// Where malloc puts a kernel's scratch memory follows from accidents, such as the length of the plugin's path, and can
/// change its time by a tenth. Holes at random places make that differ from worker to worker, and so average out.
class ScatteredHeap {
 public:
  /// Makes new holes, if this worker is one that is timed.
  void scatter();

 private:
  std::vector<std::vector<std::byte>> chunks_;
};

}  // namespace kerncheck
