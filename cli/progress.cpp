#include "cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "reports/terminal_text.hpp"

namespace kerncheck {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_capable_terminal(int descriptor) { return isatty(descriptor) != 0 && variable("TERM") != "dumb"; }

}  // namespace

Progress::Progress() : is_terminal_(is_capable_terminal(STDERR_FILENO)) {}

Progress::~Progress() {
  if (is_terminal_) show("");
}

void Progress::show(const std::string& line) const {
  // Padded and not erased with an escape code, of which NO_COLOR users expect none.
  const std::string text = is_terminal_ ? fmt::format("\r{:<76}\r", terminal_text(line)) : terminal_text(line + "\n");
  std::fputs(text.c_str(), stderr);
}

bool Progress::is_due() {
  const auto now = std::chrono::steady_clock::now();
  if (now - last_shown_ < Seconds(is_terminal_ ? 0.1 : 5)) return false;
  last_shown_ = now;
  return true;
}

void Progress::progressed(const Counts& counts, double share) {
  if (!is_due()) return;
  constexpr double bar_width = 28;
  const std::string bar =
      is_terminal_ ? fmt::format("[{:<28}] ", std::string(static_cast<size_t>(share * bar_width), '#')) : "";
  show(fmt::format("{}{:3.0f}%  {} cases, {} failed", bar, 100 * share, counts.judged(), counts[Verdict::failed]));
}

void Progress::diagnosing(Op op, FindingKind kind) {
  show(fmt::format("shrinking a failure: {} in {}", name_of(kind), name_of(op)));
}

void Progress::still_diagnosing(Op op, FindingKind kind, Seconds so_far) {
  if (so_far >= Seconds(1) && is_due())
    show(fmt::format("still shrinking the {} in {}, for {:.0f} s", name_of(kind), name_of(op), so_far.count()));
}

Palette output_palette() { return {is_capable_terminal(STDOUT_FILENO) && variable("NO_COLOR").empty()}; }

void print_out(std::string_view text) {
  std::fputs(terminal_text(text).c_str(), stdout);
  std::fflush(stdout);
}

void print_error(std::string_view text) { std::fputs(terminal_text(text).c_str(), stderr); }

}  // namespace kerncheck
