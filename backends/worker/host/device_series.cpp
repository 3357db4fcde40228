#include "backends/worker/host/device_series.hpp"

#include <algorithm>

#include "backends/worker/host/workspace_bytes.hpp"

namespace kerncheck {

DeviceSeries::DeviceSeries(DeviceMemory& device, const Series& series, std::span<std::byte> file,
                           std::span<const Mirror> mirrors, std::span<const std::span<std::byte>> guards,
                           const Reserve& reserve)
    : device_(device),
      series_(series),
      file_(file),
      mirrors_(mirrors),
      guards_(guards),
      first_frame_(std::ranges::min(series.frames)) {
  for (const Mirror& mirror : mirrors_) result_bytes_ += mirror.extent.size();
  for (const std::span<std::byte> guard : guards_) result_bytes_ += std::ssize(guard);
  const int64_t frames_bytes = std::ranges::max(series.frames) + series.arena_bytes - first_frame_;
  frames_ = reserve(frames_bytes + std::ssize(series.frames) * result_bytes_);
  results_ = frames_ + frames_bytes;
  device_.upload(frames_, &file_[first_frame_], frames_bytes);
  series_.set_has_results(file_, false);
}

void DeviceSeries::load_frame(int64_t call) {
  const std::byte* frame = frames_ + (series_.frames[call] - first_frame_);
  for (const Mirror& mirror : mirrors_) device_.copy(mirror.copy, frame + mirror.extent.begin, mirror.extent.size());
}

void DeviceSeries::keep_result() {
  std::byte* end = results_ + kept_++ * result_bytes_;
  const auto append = [&](const std::byte* bytes, int64_t size) {
    device_.copy(end, bytes, size);
    end += size;
  };
  for (const Mirror& mirror : mirrors_) append(mirror.copy, mirror.extent.size());
  for (const std::span<std::byte> guard : guards_) append(guard.data(), std::ssize(guard));
}

std::optional<int64_t> DeviceSeries::fetch_results() {
  std::vector<std::byte> fetched(kept_ * result_bytes_);
  device_.download(fetched.data(), results_, fetched.size());
  std::optional<int64_t> overrun;
  for (int64_t call = 0; call < kept_ && !overrun; ++call) {
    const std::byte* piece = &fetched[call * result_bytes_];
    const std::byte* end = piece + result_bytes_;
    std::byte* arena = file_.data();
    std::copy_n(&file_[series_.frames[call]], series_.arena_bytes, arena);
    for (const Mirror& mirror : mirrors_) {
      std::copy_n(piece, mirror.extent.size(), arena + mirror.extent.begin);
      piece += mirror.extent.size();
    }
    if (std::count(piece, end, workspace_guard) != end - piece) {
      overrun = call;
    } else if (call + 1 < std::ssize(series_.frames)) {
      std::copy_n(arena, series_.arena_bytes, &file_[series_.result_place(call)]);
    }
  }
  series_.set_has_results(file_, true);
  return overrun;
}

}  // namespace kerncheck
