#pragma once

#include <functional>
#include <optional>

#include "backends/worker/host/device_memory.hpp"
#include "backends/worker/host/mirror.hpp"
#include "backends/worker/series.hpp"

namespace kerncheck {

/// The frames and results of a series, kept on a device so that all its calls share one transfer each way.
class DeviceSeries {
 public:
  /// Memory on the device with room for so many bytes, which outlives this.
  using Reserve = std::function<std::byte*(size_t)>;

  /// Uploads the frames. `guards` are those of the workspace.
  DeviceSeries(DeviceMemory& device, const Series& series, std::span<std::byte> file, std::span<const Mirror> mirrors,
               std::span<const std::span<std::byte>> guards, const Reserve& reserve);

  // Neither of these waits for the device.
  void load_frame(int64_t call);
  /// For each call in turn.
  void keep_result();

  /// Downloads what was kept, into the series' results. Gives the first call that changed a guard, where the results
  /// then end. The last of them is in the arena too.
  std::optional<int64_t> fetch_results();

 private:
  DeviceMemory& device_;
  const Series& series_;
  std::span<std::byte> file_;
  std::span<const Mirror> mirrors_;
  std::span<const std::span<std::byte>> guards_;
  int64_t first_frame_;
  /// Of one result on the device: the mirrors, and then the guards.
  int64_t result_bytes_ = 0;
  std::byte* frames_ = nullptr;
  std::byte* results_ = nullptr;
  int64_t kept_ = 0;
};

}  // namespace kerncheck
