#pragma once

#include "backends/worker/backend.hpp"

namespace kerncheck {

// Once --time has run out, a failure that has been seen gets so long to be explained; and then, if it is not, so long
// in all to have its replay tried.
constexpr std::chrono::seconds grace_to_explain{10};
constexpr std::chrono::seconds grace_to_replay{15};

/// While this lives, calls on the backend throw OutOfTime from `grace` after `end` on. With no end, they never do.
class ScopedDeadline {
 public:
  ScopedDeadline(Backend& backend, Deadline end, std::chrono::seconds grace = {})
      : backend_(backend), before_(backend.set_deadline(end ? Deadline(*end + grace) : end)) {}
  ScopedDeadline(const ScopedDeadline&) = delete;
  ScopedDeadline& operator=(const ScopedDeadline&) = delete;
  ~ScopedDeadline() { backend_.set_deadline(before_); }

 private:
  Backend& backend_;
  Deadline before_;
};

}  // namespace kerncheck
