#pragma once

#include <gmock/gmock.h>

#include "ops/case_json.hpp"
#include "properties/diagnose/experiments.hpp"

namespace kerncheck {

/// `kernels` are names of the selftest's catalogue, joined by commas.
inline Backend selftest_backend(const std::string& kernels, Seconds timeout = Seconds(60)) {
  const std::string folder = KERNCHECK_SUPPORT_DIR;
  return {{.backend = "selftest",
           .arguments = {folder + "/kerncheck-worker", folder + "/selftest.so"},
           .environment = {"KERNCHECK_SELFTEST_KERNEL=" + kernels}},
          timeout};
}

/// A worker with some of the selftest's kernels, to try one step of the line on.
struct SelftestDevice {
  Backend backend;
  TrialRunner runner{backend, {}};
  Experiments experiments{runner, {}};

  explicit SelftestDevice(const std::string& kernels) : backend(selftest_backend(kernels)) {}

  /// Throws if the case passes.
  FailingTrial failure_on(std::string_view json) { return experiments.run({parse_case(json)}).failing.value(); }
};

}  // namespace kerncheck
