#include "backends/worker/series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>

namespace kerncheck {
namespace {

/// A cache line, so that the results are aligned as the arena is.
constexpr int64_t count_bytes = 64;
constexpr int64_t flag_offset = sizeof(int64_t);

std::atomic_ref<int64_t> count_at(std::span<std::byte> file, int64_t place) {
  return std::atomic_ref(*reinterpret_cast<int64_t*>(&file[place]));
}

}  // namespace

int64_t Series::result_place(int64_t call) const { return results + count_bytes + call * arena_bytes; }

int64_t Series::latest_call(std::span<std::byte> file) const {
  return std::clamp<int64_t>(count_at(file, results).load(), 0, std::ssize(frames) - 1);
}

void Series::set_latest_call(std::span<std::byte> file, int64_t call) const {
  count_at(file, results).store(call, std::memory_order_release);
}

bool Series::has_results(std::span<std::byte> file) const { return count_at(file, results + flag_offset) != 0; }

void Series::set_has_results(std::span<std::byte> file, bool has) const {
  count_at(file, results + flag_offset).store(has ? 1 : 0, std::memory_order_release);
}

std::string series_keys(const Series& series) {
  return fmt::format(R"(,"frames":[{}],"results":{})", fmt::join(series.frames, ","), series.results);
}

Series series_from_json(const Json& request, int64_t arena_bytes, int64_t file_bytes) {
  const Json& listed = required_key(request, "frames");
  const Dims frames = read_integers(listed, "frames", arena_bytes, file_bytes - arena_bytes);
  if (frames.empty()) reject_value("frames", "a list of at least one place", listed);
  Series series{arena_bytes, {frames.begin(), frames.end()}};
  const Json& results = required_key(request, "results");
  series.results = read_integer(results, "results", arena_bytes, file_bytes - series.file_bytes());
  if (series.results % count_bytes != 0) reject_value("results", "a multiple of 64", results);
  return series;
}

}  // namespace kerncheck
