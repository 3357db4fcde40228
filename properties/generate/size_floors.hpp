#pragma once

#include <functional>

#include "properties/generate/features.hpp"
#include "properties/generate/lane.hpp"

// For a domain that takes only large sizes. `length=1024` makes a small case on three axes a billion points, and no
// small case has `image>=12544`.
namespace kerncheck {

/// An estimate, for a tuned kernel on one core. An empty case is priced by its other axes, as a plan may be.
double seconds_to_judge(const Case& problem);

/// The drawn case, or one of `draw_other` to run in its place. A slow case runs with a chance that is inverse to its
/// time, so each kind of case gets the share of the time that it would have had of the cases. Nothing if only a few
/// cases were found, all of them far too slow.
std::optional<Case> unless_slow(const Case& drawn, const std::function<std::optional<Case>()>& draw_other, Rng& rng);

/// With some or all of the sizes of a real workload, however slow. Nothing if it falls outside the lane.
std::optional<Case> draw_at_real_sizes(const Lane& lane, const FeatureSpace& space, Rng& rng);

}  // namespace kerncheck
