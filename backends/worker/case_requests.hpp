#pragma once

#include "backends/worker/arena_layout.hpp"
#include "core/json.hpp"

namespace kerncheck {

/// Writes the requests that hand a case to a worker. Several in a row are about the same case.
class CaseRequests {
 public:
  /// One line: `request`, with the keys that describe the case and its tensors.
  std::string line(const Json& request, const Case& problem, const ArenaLayout& layout);

 private:
  std::optional<Case> problem_;
  ByRole<int64_t> first_elements_{};
  /// The end of a JSON object.
  std::string description_;
};

}  // namespace kerncheck
