#pragma once

#include "reports/accuracy_reader.hpp"
#include "reports/records/performance.hpp"

namespace kerncheck {

/// A stored report, and the file to name if a part of it cannot be parsed.
struct NamedAccuracy : StoredAccuracy {
  std::string name;
};

/// What the backend took in one run on generated cases, and no longer does in another. A refused case is replaced or
/// never drawn, so no count shows this. `are_alike` says that only the backend sets the runs apart.
std::vector<Change> lost_support(const NamedAccuracy& old, const NamedAccuracy& fresh, bool are_alike);

}  // namespace kerncheck
