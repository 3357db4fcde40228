#pragma once

#include "reports/records/known_finding.hpp"

namespace kerncheck::cpu {

/// The faults of the oneDNN and FFTW that are loaded. Each was reproduced by a program that calls that library alone.
std::vector<KnownFinding> library_known_findings();

}  // namespace kerncheck::cpu
