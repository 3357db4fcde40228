#include "backends/worker/stall_meter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace kerncheck {

/// A busy machine wakes a sleeper some milliseconds late. Much more than that is a stall.
constexpr StallMeter::Duration usual_oversleep{0.2};
/// A kernel can also stop itself, or crowd itself out with spinning threads, so the worker's excuses have an end.
constexpr double most_timeouts_excused = 10;

bool StallMeter::is_overdue(Duration limit) {
  const Duration now = elapsed();
  const Duration since_last = now - last_look_;
  last_look_ = now;
  const bool overslept = since_last > period_ + usual_oversleep;
  if (overslept) frozen_ += since_last;
  look_at_threads(overslept ? Duration{} : since_last);
  return now - frozen_ - std::min(held_ + queued_, most_timeouts_excused * limit) > limit;
}

void StallMeter::look_at_threads(Duration since_last) {
  const std::filesystem::path process = fmt::format("/proc/{}", worker_);
  std::string status;
  std::getline(std::ifstream(process / "stat"), status);
  // The state follows the program's name, which may hold any character.
  const size_t name_end = status.rfind(") ");
  if (name_end != std::string::npos && std::string_view("TtD").find(status[name_end + 2]) != std::string_view::npos)
    held_ += since_last;

  // Threads end at any time, so no error here is one.
  std::error_code error;
  for (std::filesystem::directory_iterator thread(process / "task", error), end; !error && thread != end;
       thread.increment(error)) {
    double running_ns = 0;
    double queued_ns = 0;
    if (!(std::ifstream(thread->path() / "schedstat") >> running_ns >> queued_ns)) continue;
    const Duration queued(1e-9 * queued_ns);
    queued_ = std::max(queued_, queued - queued_before_.try_emplace(thread->path().filename(), queued).first->second);
  }
}

}  // namespace kerncheck
