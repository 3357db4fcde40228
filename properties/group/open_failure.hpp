#pragma once

#include "properties/diagnose/diagnose.hpp"

namespace kerncheck {

/// A failure that is on its way to a group, and the best finding that it would make if it got no further.
class OpenFailure {
 public:
  explicit OpenFailure(const FailingTrial& seen) : leads_{seen} {}

  [[nodiscard]] const FailingTrial& seen() const { return leads_.front(); }

  /// For Experiments::on_progress.
  void improve(const FailingTrial& failing);

  /// Whether it has improved since the last time that this was true, and that is long enough ago to write it again.
  bool is_due_for_draft();

  /// With no experiment. `why` ends its message.
  [[nodiscard]] Diagnosis as_it_stands(std::string_view why) const;
  /// The best of the leads whose replay fails, as far as there is time to try them.
  Diagnosis cut_short(Experiments& experiments);

 private:
  /// As it was seen; as it was first brought back, or with all of its history; and the latest.
  std::vector<FailingTrial> leads_;
  bool has_improved_ = false;
  std::chrono::steady_clock::time_point drafted_ = std::chrono::steady_clock::now();
};

}  // namespace kerncheck
