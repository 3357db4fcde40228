#pragma once

#include "reports/records/report.hpp"

namespace kerncheck {

/// Colours for a terminal, or none.
struct Palette {
  bool is_on = false;

  [[nodiscard]] std::string bad(std::string_view text) const { return painted("1;31", text); }
  [[nodiscard]] std::string good(std::string_view text) const { return painted("1;32", text); }
  [[nodiscard]] std::string notable(std::string_view text) const { return painted("1;33", text); }

 private:
  [[nodiscard]] std::string painted(std::string_view code, std::string_view text) const;
};

/// `cpu (AMD EPYC; FFTW 3.3.10, oneDNN 2.6.3)`.
std::string backend_text(const std::string& name, const Description& description);

/// The findings, the table by op, what was left out, and the verdict. `path` is that of the JSON report.
std::string accuracy_report_text(const AccuracyReport& report, const std::optional<std::string>& path, Palette palette);

}  // namespace kerncheck
