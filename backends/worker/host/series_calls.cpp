#include <algorithm>
#include <cstring>

#include "backends/worker/host/call_memory.hpp"
#include "backends/worker/host/device_series.hpp"

// The part of CallMemory that makes the calls of a series.
namespace kerncheck {

CallMemory::SeriesEnd CallMemory::run_series(const Series& series, const std::function<CallEnd()>& call) {
  const int64_t frames_end = std::ranges::max(series.frames) + arena_bytes_;
  const std::span<std::byte> file =
      mapped_file(std::max({series.file_bytes(), frames_end, page_plan_ + page_plan_bytes}));
  // A tool that checks every access would not see one that strays into the frames.
  return mirrors_arena_ && !is_exact_ ? run_series_on_device(series, file, call)
                                      : run_series_on_host(series, file, call);
}

CallMemory::SeriesEnd CallMemory::run_series_on_host(const Series& series, std::span<std::byte> file,
                                                     const std::function<CallEnd()>& call) {
  const auto page_log = [&] {
    std::array<std::byte, sizeof(PageLog)> log{};
    if (is_paged_on_host()) std::memcpy(log.data(), &file[page_plan_], log.size());
    return log;
  };
  const auto log_before = page_log();
  for (int64_t i = 0;; series.set_latest_call(file, ++i)) {
    std::memcpy(file.data(), &file[series.frames[i]], arena_bytes_);
    before_run();
    const CallEnd end = call();
    if (end != CallEnd::failed && !after_run()) return {.is_workspace_intact = false};
    if (end != CallEnd::ok || page_log() != log_before || i + 1 == std::ssize(series.frames)) return {};
    std::memcpy(&file[series.result_place(i)], file.data(), arena_bytes_);
  }
}

CallMemory::SeriesEnd CallMemory::run_series_on_device(const Series& series, std::span<std::byte> file,
                                                       const std::function<CallEnd()>& call) {
  DeviceSeries kept(*device_, series, file, mirrors_, workspace_guards_,
                    [&](size_t size) { return reserve(series_allocation_, size); });
  CallEnd end = CallEnd::ok;
  int64_t made = 0;
  for (; end == CallEnd::ok && made < std::ssize(series.frames); ++made) {
    series.set_latest_call(file, made);
    kept.load_frame(made);
    poison_workspace();
    // The kernel may use a stream of its own.
    device_->synchronize();
    end = call();
    if (end != CallEnd::failed) kept.keep_result();
  }
  if (end == CallEnd::failed && !is_usable()) return {};
  const std::optional<int64_t> overrun = kept.fetch_results();
  if (!overrun) return {};
  series.set_latest_call(file, *overrun);
  return {.is_workspace_intact = false, .has_gone_past = *overrun + 1 < made};
}

}  // namespace kerncheck
