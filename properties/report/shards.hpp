#pragma once

#include "reports/records/report.hpp"

namespace kerncheck {

/// The report of the whole run, from those of all its shards in order. It has no environment yet.
AccuracyReport merge_shards(const std::vector<AccuracyReport>& shards);

}  // namespace kerncheck
