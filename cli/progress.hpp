#pragma once

#include "properties/campaign.hpp"
#include "reports/accuracy_text.hpp"

namespace kerncheck {

/// On standard error: a bar that redraws itself on a terminal, and a plain line now and then in a log.
class Progress : public CampaignObserver {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() override;

  void progressed(const Counts& counts, double share) override;
  void diagnosing(Op op, FindingKind kind) override;
  void still_diagnosing(Op op, FindingKind kind, Seconds so_far) override;

 private:
  /// Whether it is time for another line, which is then taken as shown.
  bool is_due();
  void show(const std::string& line) const;

  bool is_terminal_;
  std::chrono::steady_clock::time_point last_shown_ = std::chrono::steady_clock::now();
};

/// For standard output: colours on a terminal, unless NO_COLOR is set.
Palette output_palette();

/// Write to standard output and standard error, through terminal_text. A reader that has gone away is no reason to
/// stop.
void print_out(std::string_view text);
void print_error(std::string_view text);

}  // namespace kerncheck
