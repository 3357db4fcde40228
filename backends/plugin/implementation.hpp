#pragma once

#include <memory>
#include <stdexcept>

#include "reports/records/description.hpp"

// What a built-in backend implements, in core's terms rather than the C header's.
namespace kerncheck::plugin {

/// The backend does not claim the case. Any other exception is an error, and so a finding.
class Unsupported : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Arguments {
  ByRole<void*> data;
  void* workspace = nullptr;
  void* stream = nullptr;
};

/// One algorithm, ready to run one case.
class Plan {
 public:
  virtual ~Plan() = default;
  virtual void run(const Arguments& arguments) const = 0;

  Algorithm algorithm;
  std::string route;
  size_t workspace_bytes = 0;
  /// What a finding should keep of it, as a JSON object; or empty.
  std::string details;
  /// If the algorithm took the case and then could not be planned: why. Preparing it is an error.
  std::string failure;
};

using Plans = std::vector<std::shared_ptr<const Plan>>;

/// Its constructor throws BackendUnavailable if it cannot work on this machine.
class Implementation {
 public:
  virtual ~Implementation() = default;
  virtual Description describe() = 0;
  /// The plans for a name, preferred_algorithm or every_algorithm, the preferred one first. More do no harm.
  virtual Plans plan(const Case& problem, std::string_view algorithm) = 0;
};

}  // namespace kerncheck::plugin
