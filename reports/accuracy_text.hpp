#pragma once

#include "reports/plain_text.hpp"
#include "reports/records/report.hpp"

namespace kerncheck {

/// `cpu (AMD EPYC; FFTW 3.3.10, oneDNN 2.6.3)`.
std::string backend_text(const std::string& name, const Description& description);

/// The findings, the table by op, what was left out, and the verdict. `path` is that of the JSON report.
std::string accuracy_report_text(const AccuracyReport& report, const std::optional<std::string>& path, Palette palette);

}  // namespace kerncheck
