#pragma once

#include "reports/records/report.hpp"

namespace kerncheck {

/// The report of the whole run, from those of all its shards in order. Its environment is the first one's.
AccuracyReport merge_shards(const std::vector<AccuracyReport>& shards);

}  // namespace kerncheck
