#pragma once

#include "properties/generate/chooser.hpp"

namespace kerncheck {

/// A valid case that follows the request as far as one of the lane's regions lets it. Nothing if it falls outside, as
/// it may where no one choice can meet a constraint, such as one on `elements`.
std::optional<Case> draw_case_in(const Lane& lane, DrawRequest request, Rng& rng);

/// The first factor, the second, and the output. Without a second factor, f32 stands in its place.
using DTypes = std::array<DType, 3>;

/// Of those that need no opting in.
inline DType any_dtype(Rng& rng) { return static_cast<DType>(rng.between(0, static_cast<int>(DType::i32))); }
/// Gives the case its leader's dtypes, or those wished for, or failing that, permitted ones that suit the op.
void draw_dtypes(Chooser& choose, Case& problem, DTypes (*wished)(Chooser&), bool (*suits_op)(const DTypes&, Op));

}  // namespace kerncheck
