#pragma once

#include <string>
#include <vector>

namespace kerncheck {

constexpr std::string_view visible_devices_variable = "CUDA_VISIBLE_DEVICES";

struct ChosenDevice {
  /// Among the GPUs that are visible to the run, from 0.
  int64_t number = 0;
  /// KEY=VALUE, which leaves a worker this GPU alone.
  std::string setting;
};

/// `list` is `all`, or numbers with commas between; `environment` is what a worker has on top of the harness's.
/// Throws InputError for a malformed list, and BackendUnavailable for a GPU that is known not to exist.
std::vector<ChosenDevice> choose_devices(std::string_view list, const std::vector<std::string>& environment);

}  // namespace kerncheck
